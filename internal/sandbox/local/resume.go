package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
)

// Resume implements sandbox.Resumer.
func (s *Sandbox) Resume(ctx context.Context) error {
	ctx, stop := s.host.Interruptible(ctx)
	defer stop()
	return s.ResumeWith(ctx, os.Getenv)
}

// ResumeWith finds the secrets' values anew, in getenv or where they are stored.
func (s *Sandbox) ResumeWith(ctx context.Context, getenv func(string) string) error {
	spec, err := supervisor.ReadSpec(s.host.Dirs, s.record.Name)
	if err != nil {
		return err
	}
	if err := renew(&spec, getenv); err != nil {
		return fmt.Errorf("cannot start %s: %w", s.record.Name, err)
	}
	if spec.SSH != nil {
		spec.SSH.Socket = cmp.Or(getenv("SSH_AUTH_SOCK"), spec.SSH.Socket)
	}
	started, err := s.host.boot(ctx, spec)
	if err != nil {
		return err
	}
	s.record, s.lifeline = started.record, nil
	return started.Close()
}

// renew finds what a stored Spec lacks.
func renew(spec *supervisor.Spec, getenv func(string) string) (err error) {
	earlier := agent.Earlier{Dirs: spec.Dirs, Folders: spec.Folders, Getenv: getenv}
	others, mirrors := launch.RenewMirrors(spec.Secrets)
	spec.Secrets = others
	for i, wanted := range spec.Secrets {
		if spec.Secrets[i].Value, err = earlier.Secret(cmp.Or(wanted.From, wanted.Name)); err != nil {
			return err
		}
	}
	spec.Secrets = append(slices.DeleteFunc(spec.Secrets, func(s gateway.Secret) bool { return s.Value == "" }), mirrors...)
	if spec.Agent == "" {
		return nil
	}
	d, err := earlier.Agent(spec.Agent)
	if err != nil && len(spec.Bridges) == 0 { // it is installed, and needs its definition no more
		return nil
	} else if err != nil {
		return err
	}
	spec.Login = d.SharedLogin(spec.Dirs)
	spec.Bridges, err = earlier.Bridges(d, spec.Bridges)
	return err
}

// Wake implements sandbox.Resumer.
func (s *Sandbox) Wake(ctx context.Context) error {
	if !s.record.Keep || s.awaitSettled(ctx) != sandbox.Saved {
		return nil
	}
	if err := s.ResumeWith(ctx, os.Getenv); err != nil && s.awaitSettled(ctx) != sandbox.Running { // or another process was quicker
		return err
	}
	return nil
}

// Replan returns the plan that resumes a sandbox with no secrets, under the network rules of now.
func (s *Sandbox) Replan(now settings.Settings) (*Plan, error) {
	spec, err := supervisor.ReadSpec(s.host.Dirs, s.record.Name)
	if err != nil {
		return nil, err
	}
	p := &Plan{Spec: spec, host: s.host, request: s.host.request(sandbox.Request{Settings: now}), made: true}
	return p, p.request.Reconnect(&p.Spec)
}

// IsKept reports whether the sandbox has a disk to start again from.
func (s *Sandbox) IsKept() bool { return supervisor.IsKept(s.host.Dirs, s.record.Name) }

// ForgetMemory has a saved sandbox boot from its disk when it next starts.
func (s *Sandbox) ForgetMemory() error { return supervisor.ForgetMemory(s.host.Dirs, s.record.Name) }

// Policy returns the network policy that settings give a sandbox, but for the mirrors of its image.
func Policy(s settings.Settings) (gateway.Policy, error) {
	var spec supervisor.Spec
	err := Host{}.request(sandbox.Request{Settings: s}).Reconnect(&spec)
	return spec.Policy, err
}
