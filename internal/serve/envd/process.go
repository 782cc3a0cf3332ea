package envd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

type empty struct{}

type config struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args,omitempty"`
	Envs map[string]string `json:"envs,omitempty"`
	Cwd  string            `json:"cwd,omitempty"`
}

type terminal struct{ Size wire.Size }

type startRequest struct {
	Process config
	Pty     *terminal
	Tag     string
	Stdin   *bool // true if absent
}

// A selection is each request that concerns a command that runs.
type selection struct {
	Process struct {
		PID int
		Tag string
	}
	Input  struct{ Stdin, Pty []byte }
	Signal signal
	Pty    *terminal
}

func (s selection) task(op wire.TaskOp) wire.Task {
	return wire.Task{Op: op, PID: s.Process.PID, Tag: s.Process.Tag}
}

// A signal has Linux's number.
type signal int

// UnmarshalJSON takes an enumeration's name or its number.
func (s *signal) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `"SIGNAL_SIGKILL"`, "9":
		*s = 9
	case `"SIGNAL_SIGTERM"`, "15":
		*s = 15
	}
	return nil
}

type processEvent struct {
	Start     *processStart `json:"start,omitempty"`
	Data      *processData  `json:"data,omitempty"`
	End       *processEnd   `json:"end,omitempty"`
	KeepAlive *empty        `json:"keepalive,omitempty"`
}

type processReply struct {
	Event processEvent `json:"event"`
}

type processStart struct {
	PID uint32 `json:"pid"`
}

type processData struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Pty    []byte `json:"pty,omitempty"`
}

type processEnd struct {
	ExitCode int32  `json:"exitCode"`
	Exited   bool   `json:"exited"`
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"`
}

func endOf(end wire.TaskEnd) *processEnd {
	if end.Signal != 0 {
		name := map[int]string{1: "hangup", 2: "interrupt", 6: "aborted", 9: "killed", 11: "segmentation fault", 15: "terminated"}[end.Signal]
		status := "signal: " + cmp.Or(name, fmt.Sprint(end.Signal))
		return &processEnd{ExitCode: -1, Status: status, Error: status}
	}
	e := &processEnd{ExitCode: int32(end.Status), Exited: true, Status: fmt.Sprint("exit status ", end.Status)}
	if end.Status != 0 {
		e.Error = e.Status
	}
	return e
}

func start(c *call, r startRequest) error {
	e := wire.Exec{Args: append([]string{r.Process.Cmd}, r.Process.Args...), Dir: cmp.Or(r.Process.Cwd, c.sandbox.Built.Dir), User: c.user}
	if r.Pty != nil {
		e.Terminal = &wire.Terminal{Size: r.Pty.Size, Stdin: true, Stderr: true}
	} else {
		e.NoInput = r.Stdin != nil && !*r.Stdin
	}
	t, err := inside.Start(c.sandbox, e, r.Process.Envs)
	if err != nil {
		return err
	}
	t.Tag, t.Start.Timeout = r.Tag, c.timeout
	return follow(c, t)
}

func connect(c *call, r selection) error { return follow(c, r.task(wire.TaskGet)) }

func follow(c *call, t wire.Task) error {
	t.Follow = wire.FollowNew
	f, err := c.guest.Follow(c.ctx, t)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := send(c, processReply{processEvent{Start: &processStart{uint32(f.State.PID)}}}); err != nil {
		return err
	}
	defer keepAlive(c, processReply{processEvent{KeepAlive: &empty{}}})()
	err = f.Wait(func(kind wire.Kind, output []byte) error {
		data := &processData{Stdout: output}
		if f.State.Terminal {
			data = &processData{Pty: output}
		} else if kind == wire.Stderr {
			data = &processData{Stderr: output}
		}
		return send(c, processReply{processEvent{Data: data}})
	})
	if err != nil {
		return err
	}
	if f.State.End.TimedOut && t.Start != nil {
		return c.late()
	}
	return send(c, processReply{processEvent{End: endOf(*f.State.End)}})
}

type listed struct {
	Config config `json:"config"`
	PID    uint32 `json:"pid"`
	Tag    string `json:"tag,omitempty"`
}

type processList struct {
	Processes []listed `json:"processes,omitempty"`
}

func listProcesses(c *call, _ empty) (list processList, _ error) {
	tasks, err := c.guest.Tasks(c.ctx)
	for _, t := range tasks {
		if len(t.Args) == 0 {
			return list, inside.Senseless()
		}
		envs := map[string]string{}
		for _, pair := range t.Env {
			name, value, _ := strings.Cut(pair, "=")
			envs[name] = value
		}
		list.Processes = append(list.Processes, listed{config{t.Args[0], t.Args[1:], envs, t.Dir}, uint32(t.PID), t.Tag})
	}
	return list, err
}

func (c *call) do(t wire.Task) (empty, error) {
	_, err := c.guest.Task(c.ctx, t)
	return empty{}, err
}

func sendInput(c *call, r selection) (empty, error) {
	t := r.task(wire.TaskInput)
	t.Input = &wire.Input{Data: append(r.Input.Stdin, r.Input.Pty...)}
	return c.do(t)
}

func closeStdin(c *call, r selection) (empty, error) {
	t := r.task(wire.TaskInput)
	t.Input = &wire.Input{Close: true}
	return c.do(t)
}

func sendSignal(c *call, r selection) (empty, error) {
	t := r.task(wire.TaskSignal)
	if t.Signal = int(r.Signal); t.Signal == 0 {
		return empty{}, service.Invalid.Errorf("the signal must be SIGNAL_SIGTERM or SIGNAL_SIGKILL")
	}
	return c.do(t)
}

func update(c *call, r selection) (empty, error) {
	if r.Pty == nil {
		return c.do(r.task(wire.TaskGet))
	}
	t := r.task(wire.TaskResize)
	t.Size = &r.Pty.Size
	return c.do(t)
}
