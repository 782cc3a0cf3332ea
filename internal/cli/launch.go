package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/vm"
	"github.com/jetable/jetable/internal/wire"
)

// launch runs a request's command in a new sandbox, on this terminal.
func (a *app) launch(ctx context.Context, request launch.Request) error {
	if wall.IsSeatbelt(request.Settings) {
		return a.launchSeatbelt(ctx, request)
	}
	s, err := a.start(ctx, request)
	if err != nil {
		return err
	}
	command := wire.Exec{Args: request.Args}
	if !request.Settings.Detach {
		return a.attend(ctx, s, command, false)
	}
	interactive := slices.Equal(request.Args, loginShell) || request.Interactive
	if err := s.Detach(ctx, supervisor.Detach{Exec: console.Unattended(command, interactive)}); err != nil {
		return a.finish(s, stopFor(0, err))
	}
	fmt.Println(s.Name)
	return nil
}

// attend runs a sandbox's own command on this terminal. The sandbox ends with it, unless it is to stay.
func (a *app) attend(ctx context.Context, s *sandbox.Sandbox, command wire.Exec, stay bool) error {
	command.ID = supervisor.MainID
	run := console.Run
	if slices.Equal(command.Args, []string{vm.Console}) && canAsk() { // no key would end it
		a.say("this is the machine's serial console; " + console.DetachKeys + " leaves it")
		run = console.RunDetachable
	} else if s.Keep {
		run = console.RunDetachable
	}
	status, err := run(ctx, s, command)
	if errors.Is(err, console.ErrDetached) {
		if err = s.Detach(ctx, supervisor.Detach{Stay: stay}); err == nil {
			a.sayDetached(s)
			return nil
		}
	}
	if stay {
		return cmp.Or[error](err, exitStatus(status))
	}
	return a.finish(s, stopFor(status, err))
}

// start starts a sandbox, which the caller must finish.
func (a *app) start(ctx context.Context, request launch.Request) (*sandbox.Sandbox, error) {
	request.Dirs, request.Confirm = a.dirs, a.confirm
	if _, imported := request.Imported(); canAsk() && !imported { // Ctrl-C at a question must end jetable, so it is asked before signals are caught
		if err := request.ConfirmFolders(); err != nil {
			return nil, err
		}
	}
	supervisor.Anticipate(a.dirs)
	ctx, stop := console.Interruptible(ctx)
	defer stop()
	spec, err := launch.Spec(ctx, request)
	var s *sandbox.Sandbox
	if err == nil {
		s, err = sandbox.Start(ctx, spec)
	}
	if err == nil {
		a.sayStarted(s)
	}
	if signalled, ok := errors.AsType[console.Signalled](context.Cause(ctx)); ok && err != nil {
		return nil, exitStatus(signalled.Status())
	}
	return s, err
}

// stopFor says why a sandbox is to end, given how its command did.
func stopFor(status int, err error) supervisor.Stop {
	if err == nil {
		return supervisor.Stop{Code: status}
	}
	stop := supervisor.Stop{Code: statusFailed, Reason: err.Error()}
	if signalled, ok := errors.AsType[console.Signalled](err); ok {
		stop.Code = signalled.Status()
	}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && (refusal.Status == 126 || refusal.Status == 127) {
		stop.Code = refusal.Status
	}
	return stop
}

// finish ends a sandbox, sums up what it did, and returns jetable's exit status.
func (a *app) finish(s *sandbox.Sandbox, stop supervisor.Stop) error {
	ending, err := s.Stop(stop)
	return a.report(s, ending, err)
}

// report is finish for a sandbox that has ended.
func (a *app) report(s *sandbox.Sandbox, ending supervisor.Ending, err error) error {
	if ending.Reason != "" {
		a.say(ending.Reason)
	}
	a.summarize(s.Receipt)
	if s.Keep && !s.Detached {
		a.say(fmt.Sprintf("%s is kept; `jetable start -a %[1]s` goes on with it, and `jetable rm %[1]s` removes it", s.Name))
	}
	if err != nil || ending.Code == 0 {
		return err
	}
	return exitStatus(ending.Code)
}
