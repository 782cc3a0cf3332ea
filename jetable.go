// Package jetable runs commands in disposable virtual machines. A sandbox sees
// at most one folder, reaches a short list of hosts, and holds no key.
//
// The jetable command need not be installed, but what `jetable doctor` asks for
// must be, QEMU above all. The first start builds an image, which takes some
// minutes and is reported on standard error. Later ones take under a second.
//
// Each sandbox has a supervising process, which is the calling program started
// again. This package's initialisation takes that process over, so main never
// runs in it. Other packages' init functions may, and should not act on the world.
package jetable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
)

// Options describe a sandbox. They apply on top of the user's config.toml and
// the project's jetable.toml, as a command line does.
type Options struct {
	// Project is the folder that the sandbox sees, and where its commands start. If it is empty, it sees none.
	Project string
	// Flags are those of `jetable run`, such as "--allow=example.com", "--memory=2G" or "--keep".
	Flags []string
}

// A Home is where jetable keeps its files. A field that is empty stands for the
// folder that the jetable command uses.
type Home struct {
	// Config holds settings and stored secrets, Data holds images, and State holds sandboxes and receipts.
	Config, Data, State string
}

// Start starts a sandbox in the user's own Home.
func Start(ctx context.Context, o Options) (*Sandbox, error) { return Home{}.Start(ctx, o) }

// Open returns a sandbox of the user's own Home.
func Open(name string) (*Sandbox, error) { return Home{}.Open(name) }

// Start returns when the new sandbox can run commands. ctx bounds only the
// start. The sandbox ends with this process at the latest, unless it has --detach.
//
// What the command would ask about is refused: a home folder as the project,
// or a jetable.toml that widens the sandbox and is not trusted.
func (h Home) Start(ctx context.Context, o Options) (*Sandbox, error) {
	d, err := h.dirs()
	if err != nil {
		return nil, err
	}
	settings, err := o.settings(d)
	if err != nil {
		return nil, err
	}
	spec, err := launch.Spec(ctx, launch.Request{Settings: settings, Dirs: d, Confirm: func(risk string) error {
		return errors.New(risk + "; give a folder within it")
	}})
	if err != nil {
		return nil, err
	}
	s, err := sandbox.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	if settings.Detach {
		if err := s.Detach(ctx, supervisor.Detach{Stay: true}); err != nil {
			return nil, errors.Join(err, s.Remove(context.WithoutCancel(ctx), true))
		}
	}
	return &Sandbox{s}, nil
}

// Open returns the sandbox of that name, whoever started it. It may have stopped.
func (h Home) Open(name string) (*Sandbox, error) {
	d, err := h.dirs()
	if err != nil {
		return nil, err
	}
	s, err := sandbox.Open(d, name)
	if err != nil {
		return nil, err
	}
	return &Sandbox{s}, nil
}

func (h Home) dirs() (d dirs.Dirs, err error) {
	if slices.Contains([]string{h.Config, h.Data, h.State}, "") {
		d, err = dirs.Find()
	}
	for field, given := range map[*string]string{&d.Config: h.Config, &d.Data: h.Data, &d.State: h.State} {
		if given != "" && err == nil {
			*field, err = filepath.Abs(given)
		}
	}
	return d, err
}

func (o Options) settings(d dirs.Dirs) (s settings.Settings, err error) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags := settings.Bind(set)
	if err := set.Parse(o.Flags); err != nil {
		return s, fmt.Errorf("%w; see `jetable run --help`", err)
	}
	if set.NArg() > 0 {
		return s, fmt.Errorf("%q is not a flag; give commands to Run", set.Arg(0))
	}
	if o.Project == "" {
		if s, err = settings.LoadFlags(d, flags); set.Changed("share") || set.Changed("ssh-agent") || set.Changed("ssh-key") {
			err = errors.New("--share and --ssh-agent need a Project")
		}
	} else if o.Project, err = hostpath.Real(o.Project); err == nil {
		s, err = settings.Load(d, o.Project, flags)
	}
	if s.Fresh, s.Stay = false, false; err == nil && wall.IsSeatbelt(s) {
		err = errors.New("on macOS the process wall runs one command, with `jetable run`; use another --isolation")
	}
	return s, err
}
