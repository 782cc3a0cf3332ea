//go:build linux

package guest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// listenAll makes the sockets, and the program that goes with the one for turns.
func (d *daemon) listenAll(paths []string) error {
	for _, path := range paths {
		if err := d.listen(path); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(wire.TurnProgram); err == nil || !slices.Contains(paths, wire.TurnSocket) {
		return nil
	} else if d.enclosure != nil {
		return os.Symlink(wire.EnclosureProgram, wire.TurnProgram)
	}
	// In a machine this program is in the initramfs, where no path leads.
	if err := os.WriteFile(wire.TurnProgram, nil, 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("mount "+wire.TurnProgram, unix.Mount(self, wire.TurnProgram, "", unix.MS_BIND, ""))
}

// hookIfAsked speaks to the host for an agent, if this process was started for that.
func hookIfAsked() {
	if os.Args[0] != wire.TurnProgram {
		return
	}
	err := errors.New("usage: " + wire.TurnProgram + " begin|run|ran|end [TEXT | --json]")
	switch args := append(os.Args[1:], ""); wire.Step(args[0]) {
	case wire.StepBegin, wire.StepRun, wire.StepRan, wire.StepEnd:
		markStep(wire.Step(args[0]), os.Args[2:])
		err = nil // even if nobody listens: the agent must go on
	case wire.StepOpen:
		err = offerLink(args[1])
	case wire.BridgeCommand:
		err = joinBridge(args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1) // an agent takes 2 for an order to stop
	}
	os.Exit(0)
}

// hookInput is what Claude Code, Codex and Gemini CLI give a hook.
type hookInput struct {
	Event    string `json:"hook_event_name"`
	Prompt   string `json:"prompt"`
	Subagent string `json:"agent_id"`
	Tool     struct {
		Command string `json:"command"`
	} `json:"tool_input"`
}

// markStep takes the text from the arguments, or with --json from a hook's input. It prints what the host has to tell the agent.
func markStep(step wire.Step, args []string) {
	var input hookInput
	if slices.Equal(args, []string{"--json"}) {
		args = nil
		_ = json.NewDecoder(os.Stdin).Decode(&input) // a step needs no text
	}
	if input.Subagent != "" && (step == wire.StepBegin || step == wire.StepEnd) {
		return
	}
	text := cmp.Or(strings.Join(args, " "), input.Tool.Command, input.Prompt)
	switch answer, _ := hint(wire.Hint{Step: step, Text: text[:min(len(text), wire.MaxHintText)]}); {
	case answer == "":
	case input.Event == "":
		fmt.Println(answer)
	default:
		output := map[string]string{"hookEventName": input.Event, "additionalContext": answer}
		_ = json.NewEncoder(os.Stdout).Encode(map[string]map[string]string{"hookSpecificOutput": output})
	}
}

func hint(h wire.Hint) (answer string, err error) {
	conn, err := net.Dial("unix", wire.TurnSocket)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := wire.Send(conn, h); err != nil {
		return "", err
	}
	data, err := io.ReadAll(conn)
	return string(data), err
}

// offerLink stands for a browser.
func offerLink(address string) error {
	refusal, err := hint(wire.Hint{Step: wire.StepOpen, Text: address[:min(len(address), wire.MaxHintText)]})
	if refusal != "" {
		return errors.New(refusal)
	}
	return err
}

// joinBridge stands for an MCP server that runs on the host.
func joinBridge(name string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: wire.BridgeSocket(name)})
	if err != nil {
		return fmt.Errorf("the MCP server %s is not bridged; the user can start jetable with --mcp %[1]s", name)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}
