// Package jetable runs commands in disposable virtual machines. A sandbox sees
// at most one folder, reaches a short list of hosts, and holds no key.
//
// Sandboxes run on this computer, or on a server that `jetable remote setup` has prepared.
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
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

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
	chosen, err := o.settings(d)
	if err != nil {
		return nil, err
	}
	s := newSandbox(d, chosen.On)
	s.inner, err = s.host.Start(ctx, sandbox.Request{Settings: chosen, Confirm: func(risk string) error {
		return errors.New(risk + "; give a folder within it")
	}})
	if err != nil {
		return nil, errors.Join(err, s.host.Close())
	}
	if chosen.Detach {
		if err := s.inner.Detach(ctx, sandbox.Detach{Stay: true}); err != nil {
			return nil, errors.Join(err, s.Remove(context.WithoutCancel(ctx)))
		}
	}
	return s, nil
}

// Open returns the sandbox of that name, whoever started it. It may have stopped.
// If this computer has none, it is the one that was started from here on a server.
func (h Home) Open(name string) (*Sandbox, error) {
	s, err := h.OpenOn(context.Background(), settings.Local, name)
	if d, dirsErr := h.dirs(); err != nil && dirsErr == nil {
		if server := remote.Where(d, name); server != "" {
			return h.OpenOn(context.Background(), server, name)
		}
	}
	return s, err
}

// OpenOn is Open among the sandboxes of one host: a server's name, or "local".
func (h Home) OpenOn(ctx context.Context, host, name string) (*Sandbox, error) {
	d, server, err := h.find(host)
	if err != nil {
		return nil, err
	}
	s := newSandbox(d, server)
	if s.inner, err = s.host.Open(ctx, name); err != nil {
		return nil, errors.Join(err, s.host.Close())
	}
	return s, nil
}

// List returns the names of the sandboxes that are running or kept on a host.
func (h Home) List(ctx context.Context, host string) (names []string, err error) {
	d, server, err := h.find(host)
	if err != nil {
		return nil, err
	}
	chosen := remote.Choose(sandbox.User{Dirs: d}, server)
	defer chosen.Close()
	all, err := chosen.List(ctx)
	for _, s := range all {
		if s.State != sandbox.Gone {
			names = append(names, s.Name)
		}
	}
	return names, err
}

// find returns the folders, and the server that host names, which is empty for this computer.
func (h Home) find(host string) (d dirs.Dirs, server string, err error) {
	if server, err = settings.ParseRemote(host); err != nil {
		return d, "", fmt.Errorf("bad host %.80q: %w", host, err)
	}
	d, err = h.dirs()
	return d, server, err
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
