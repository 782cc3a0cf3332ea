//go:build linux

package guest

import (
	"cmp"
	"encoding/json"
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

// hintIfAsked tells the host of a step in an agent's turn, if this process is a hook.
// It succeeds even if nobody listens: the agent must go on.
func hintIfAsked() {
	if os.Args[0] != wire.TurnProgram {
		return
	}
	if len(os.Args) < 2 || !slices.Contains([]wire.Step{wire.StepBegin, wire.StepRun, wire.StepEnd}, wire.Step(os.Args[1])) {
		fmt.Fprintln(os.Stderr, "usage:", wire.TurnProgram, "begin|run|end [TEXT | --json]")
		os.Exit(1) // an agent takes 2 for an order to stop
	}
	if hint, ok := readHint(wire.Step(os.Args[1]), os.Args[2:], os.Stdin); ok {
		if conn, err := net.Dial("unix", wire.TurnSocket); err == nil && wire.Send(conn, hint) == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
	}
	os.Exit(0)
}

// readHint takes the text from the arguments, or with --json from what that Claude Code, Codex and Gemini CLI give a hook.
func readHint(step wire.Step, args []string, stdin io.Reader) (hint wire.Hint, ok bool) {
	var input struct {
		Prompt   string `json:"prompt"`
		Subagent string `json:"agent_id"`
		Tool     struct {
			Command string `json:"command"`
		} `json:"tool_input"`
	}
	if slices.Equal(args, []string{"--json"}) {
		args = nil
		_ = json.NewDecoder(stdin).Decode(&input) // a step needs no text
	}
	text := cmp.Or(strings.Join(args, " "), input.Tool.Command, input.Prompt)
	return wire.Hint{Step: step, Text: text[:min(len(text), wire.MaxHintText)]}, step == wire.StepRun || input.Subagent == ""
}
