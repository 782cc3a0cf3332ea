package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jetable/jetable/internal/cli/menu"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// launch runs a request's command in a new sandbox, on this terminal.
func (a *app) launch(ctx context.Context, request sandbox.Request) error {
	chosen := request.Settings
	if request.Confirm = a.confirm; canAsk() && !a.yes {
		request.Ask = a.ask
	}
	host := a.choose(chosen.On)
	if native, ok := host.(sandbox.Native); ok {
		if native.IsUnsupervised(chosen) {
			status, err := native.RunUnsupervised(ctx, request)
			return cmp.Or[error](err, exitStatus(status))
		}
		native.Anticipate()
	}
	s, err := host.Start(ctx, request)
	if err != nil {
		return err
	}
	info, err := s.Inspect(ctx)
	if err != nil {
		return a.finish(ctx, s, stopFor(0, err))
	}
	command := wire.Exec{Args: info.Args}
	goesOn := s.Record().Command != "" // an agent, from where a snapshot had it
	if goesOn {
		command.Args = nil
	}
	if !chosen.Detach {
		return a.attend(ctx, s, command, false)
	}
	interactive := request.AgentRuns || slices.Equal(request.Args, loginShell) || slices.Equal(request.Args, serialConsole)
	var how sandbox.Detach
	if !goesOn {
		how.Exec = console.Unattended(command, interactive)
	}
	if err := s.Detach(ctx, how); err != nil {
		return a.finish(ctx, s, stopFor(0, err))
	}
	fmt.Println(info.Name)
	return nil
}

// attend runs a sandbox's own command on this terminal. The sandbox ends with it, unless it is to stay.
func (a *app) attend(ctx context.Context, s sandbox.Sandbox, command wire.Exec, stay bool) error {
	manner, detached := console.Owning, s.Record().Detached
	if _, tethered := s.(sandbox.Tethered); tethered {
		manner, detached = console.Leaving, true
	} else if slices.Equal(command.Args, serialConsole) && canAsk() { // no key would end it
		a.say("this is the machine's serial console; " + console.DetachKeys + " leaves it")
	}
	status, err := console.Attend(ctx, s, command, manner, a.menu(s))
	if errors.Is(err, console.ErrDetached) && !a.signingIn {
		if err = s.Detach(ctx, sandbox.Detach{Stay: stay}); err == nil {
			a.sayDetached(s)
			return nil
		}
	}
	switch {
	case detached && a.wasTaken(ctx, s, err):
		return nil
	case stay:
		return cmp.Or[error](err, exitStatus(status))
	}
	return a.finish(ctx, s, stopFor(status, err))
}

func (a *app) menu(s sandbox.Sandbox) console.Companion {
	return menu.New(a.chosen, s, a.dirs, cmp.Or(a.on, settings.Local))
}

// stopFor says why a sandbox is to end, given how its command did.
func stopFor(status int, err error) sandbox.Stop {
	if err == nil {
		return sandbox.Stop{Code: status}
	}
	stop := sandbox.Stop{Code: statusFailed, Reason: err.Error()}
	if signalled, ok := errors.AsType[console.Signalled](err); ok {
		stop.Code = signalled.Status()
	}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && (refusal.Status == 126 || refusal.Status == 127) {
		stop.Code = refusal.Status
	}
	return stop
}

// finish ends a sandbox, sums up what it did, and returns jetable's exit status.
func (a *app) finish(ctx context.Context, s sandbox.Sandbox, stop sandbox.Stop) error {
	ending, err := s.Stop(ctx, stop)
	return a.report(s.Record(), ending, err)
}

// report is finish for a sandbox that has ended.
func (a *app) report(r sandbox.Record, ending sandbox.Ending, err error) error {
	if ending.Reason != "" {
		a.say(ending.Reason)
	}
	if errors.Is(err, sandbox.ErrLost) {
		return err
	}
	a.summarize(r.Receipt)
	if r.Keep && !r.Detached {
		a.say(fmt.Sprintf("%s is kept; `jetable start -a %[1]s` goes on with it, and `jetable rm %[1]s` removes it", r.Name))
	} else if r.Receipt != "" && !r.Keep && !a.signingIn {
		a.sayHowToResume(r.Receipt)
	}
	return cmp.Or[error](err, exitStatus(ending.Code))
}
