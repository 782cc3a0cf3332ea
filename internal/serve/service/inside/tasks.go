package inside

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

func stateOf(item wire.Item) *wire.TaskState { return item.Task }

// Tasks returns the commands that run.
func (g Guest) Tasks(ctx context.Context) ([]wire.TaskState, error) {
	return all(ctx, g, wire.Request{Task: &wire.Task{Op: wire.TaskList}}, stateOf)
}

// Task makes a request that follows nothing.
func (g Guest) Task(ctx context.Context, t wire.Task) (wire.TaskState, error) {
	return only(all(ctx, g, wire.Request{Task: &t}, stateOf))
}

// A Followed is a command whose output is being read. It must be closed.
type Followed struct {
	// State is the latest that the guest gave.
	State  wire.TaskState
	answer *Answer
}

// Follow makes a request that follows a command.
func (g Guest) Follow(ctx context.Context, t wire.Task) (*Followed, error) {
	a, err := g.Ask(ctx, wire.Request{Task: &t})
	if err != nil {
		return nil, err
	}
	first, err := a.Next()
	if first.Task == nil {
		a.Close()
		return nil, Unexpected(err)
	}
	return &Followed{*first.Task, a}, nil
}

// Unexpected explains a part that is not the one that had to come.
func Unexpected(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return Senseless()
	}
	return err
}

// Wait passes on the output. Unless it fails, State then has an End.
func (f *Followed) Wait(output func(wire.Kind, []byte) error) error {
	for {
		part, err := f.answer.Next()
		switch {
		case err == nil && part.Kind != wire.Message:
			if err := output(part.Kind, part.Data); err != nil {
				return err
			}
		case err == nil && part.Task != nil && part.Task.End != nil:
			f.State = *part.Task
			return nil
		default:
			return Unexpected(err)
		}
	}
}

// Close leaves the command running.
func (f *Followed) Close() { f.answer.Close() }

// Start returns the request that starts a command, with the sandbox's variables and then its own.
func Start(s service.Sandbox, e wire.Exec, env map[string]string) (wire.Task, error) {
	if e.Env = Pairs(env); len(e.Args) == 0 || e.Args[0] == "" {
		return wire.Task{}, service.Invalid.Errorf("the request names no command")
	}
	for name := range env {
		if name == "" || strings.Contains(name, "=") {
			return wire.Task{}, service.Invalid.Errorf("%.64q cannot name a variable", name)
		}
	}
	for _, text := range slices.Concat(e.Args, e.Env) {
		if strings.Contains(text, "\x00") {
			return wire.Task{}, service.Invalid.Errorf("an argument or a variable cannot hold a NUL")
		}
		if len(text) >= 128<<10 {
			return wire.Task{}, service.Invalid.Errorf("Linux takes less than 128 KiB in one argument or variable; write it to a file")
		}
	}
	return wire.Task{Op: wire.TaskStart, ID: "cmd_" + service.NewID(), Start: &wire.Start{Exec: e, Base: Pairs(s.Env)}}, nil
}

// Pairs returns variables as NAME=VALUE, in order.
func Pairs(env map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// Warm runs a command as a client's first would be run, so that its pages are
// mapped and, under emulation, its code is translated. It changes no file.
func (g Guest) Warm(ctx context.Context) error {
	t, err := Start(service.Sandbox{}, wire.Exec{Args: []string{"/bin/bash", "-l", "-c", "echo"}, User: User, NoInput: true, Chore: true}, nil)
	if err != nil {
		return err
	}
	t.Follow = wire.FollowNew
	f, err := g.Follow(ctx, t)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Wait(func(wire.Kind, []byte) error { return nil })
}
