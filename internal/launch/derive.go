package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jetable/jetable/internal/config"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/progress"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/supervisor"
	"github.com/jetable/jetable/internal/vm"
	"github.com/jetable/jetable/internal/wire"
)

// A Recipe is a script that root runs once, in a sandbox with no folder and no
// secret. The disk that it leaves is kept as a derived image.
type Recipe struct {
	// Title says what it does, such as "installing Claude Code".
	Title  string
	Script string
}

// derive returns base with the recipe applied, from the store if it was applied before.
func (r Request) derive(ctx context.Context, base image.Image, recipe Recipe) (image.Image, error) {
	store := image.Store{Dir: r.Dirs.Images()}
	// The result cannot be put on a smaller disk than it was made on.
	size := max(min(r.Settings.Disk, config.Defaults().Disk), config.Size(base.Size))
	sum := sha256.Sum256(fmt.Appendln(nil, base.ID, int64(size), recipe.Script))
	id := fmt.Sprintf("%x", sum[:8])
	if derived, err := store.ByID(id); !errors.Is(err, image.ErrNotFound) {
		return derived, err
	}
	lock, err := store.Lock(ctx, id)
	if err != nil {
		return base, err
	}
	defer lock.Close()
	if derived, err := store.ByID(id); !errors.Is(err, image.ErrNotFound) {
		return derived, err
	}

	// Other projects may use the result, so this one's rules and addresses have no part in it.
	maker := Request{Dirs: r.Dirs}
	if maker.Settings, err = config.LoadUser(r.Dirs); err != nil {
		return base, err
	}
	maker.Settings.Disk, maker.Settings.Offline = size, false
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	maker.offerPackage(ctx, recipe.Script, base, io.Discard)
	spec := supervisor.Spec{Name: NewName("image"), Dirs: r.Dirs}
	if err := maker.connect(&spec, base); err != nil {
		return base, err
	}
	spec.Env = append(spec.Env, maker.Env...)
	if spec.Machine, err = vm.NewPlan(ctx, r.Dirs, maker.shape(base)); err != nil {
		return base, err
	}
	step := progress.Begin(recipe.Title + ", once")
	if err := step.End(apply(ctx, spec, recipe, id, step)); err != nil {
		return base, err
	}
	return store.ByID(id)
}

func apply(ctx context.Context, spec supervisor.Spec, recipe Recipe, id string, step *progress.Step) error {
	s, err := sandbox.Start(ctx, spec)
	if err != nil {
		return err
	}
	status, err := s.Run(ctx, sandbox.Command{
		Exec:   wire.Exec{Args: []string{"/bin/sh", "-ec", recipe.Script}, Root: true, Env: []string{"DEBIAN_FRONTEND=noninteractive"}},
		Stdout: step, Stderr: step,
	})
	var stop supervisor.Stop
	if err == nil && status == 0 {
		stop.Commit = &supervisor.Commit{ID: id, Note: strings.TrimPrefix(recipe.Title, "installing ")}
	} else if err == nil {
		err = fmt.Errorf("%s failed with status %d; nothing was kept, and the next start tries again", recipe.Title, status)
	}
	_, stopErr := s.Stop(stop)
	return errors.Join(err, stopErr)
}
