package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/guestbin"
	"github.com/jetable/jetable/internal/wire"
)

// checkWall refuses a wall that is not installed, or that cannot give what is asked for.
func (r Request) checkWall() error {
	s := r.Settings
	if err := s.CheckWall(); err != nil {
		return err
	}
	if s.Isolation == settings.Container {
		for _, folder := range r.SharedPaths() {
			if err := wall.CheckShare(folder, os.Getenv); err != nil {
				return err
			}
		}
	}
	_, err := wall.Program(s)
	return err
}

// SharedPaths returns the shared folders, each as it was given and with its links resolved.
func (r Request) SharedPaths() (paths []string) {
	for _, wanted := range append([]settings.Share{{Path: r.Settings.Project}}, r.Settings.Shares...) {
		if host, err := filepath.EvalSymlinks(wanted.Path); err == nil && wanted.Path != "" {
			paths = append(paths, wanted.Path, host)
		}
	}
	return paths
}

func (r Request) view() (wall.View, error) {
	return wall.NewView(wall.Host{
		Getenv: os.Getenv, Readable: r.Settings.Readable, Unreadable: r.Settings.Unreadable, Shared: r.SharedPaths(),
		Private: []string{r.Dirs.Config, r.Dirs.Data, r.Dirs.State}, Sockets: wall.ListeningSockets(),
	})
}

// findOnHost checks that the process wall, which installs nothing, shows the agent's program.
func (r Request) findOnHost(d *agent.Definition) error {
	program, err := exec.LookPath(d.Command[0])
	if err != nil {
		return fmt.Errorf("the process wall runs this computer's own %s, and `%s` is not installed; install it, or use another --isolation", d.Title, d.Command[0])
	}
	view, err := r.view()
	target, _ := filepath.EvalSymlinks(program)
	if err == nil && !view.Shows(target) {
		err = fmt.Errorf("%s is in %s, which the process wall does not show; give --readable with the folder that it is installed in", d.Title, filepath.Dir(target))
	}
	return err
}

// enclose completes the spec of a sandbox whose wall is not a machine.
func (r Request) enclose(ctx context.Context, spec *supervisor.Spec, base image.Image) (err error) {
	s := r.Settings
	plan := wall.Plan{Kind: s.Isolation, CPUs: s.CPUs, Memory: int64(s.Memory)}
	if plan.Program, err = wall.Program(s); err != nil {
		return err
	}
	if !wall.IsSeatbelt(s) {
		if plan.Guest, err = guestbin.Find(ctx, r.Dirs.Data, runtime.GOARCH); err != nil {
			return err
		}
	}
	if s.Isolation == settings.Process {
		plan.View, err = r.view()
		spec.Image, spec.Env = "", slices.Concat(plan.View.Env, spec.Env)
	} else {
		plan.Tree, err = r.tree(ctx, plan.Guest, base)
	}
	if err != nil {
		return err
	}
	if plan.NeedsImport() {
		if err := progress.Begin("giving the image to " + filepath.Base(plan.Program) + ", once").End(plan.Import(ctx)); err != nil {
			return err
		}
	}
	var links []wire.File
	if plan.Trust, links, err = wall.Trust(r.Dirs); err != nil {
		return err
	}
	spec.Wall, spec.Files = &plan, append(links, spec.Files...)
	spec.Machine.UID, spec.Machine.GID = plan.User()
	return nil
}

// tree returns the image's files, which are copied out of its disk the first time.
func (r Request) tree(ctx context.Context, guest string, base image.Image) (wall.Tree, error) {
	tree := wall.TreeOf(r.Dirs, base.ID)
	if tree.Exists() {
		return tree, nil
	}
	if base.Foreign != nil || base.Arch != runtime.GOARCH {
		return tree, errors.New("this image is an imported disk, or is for another processor; use --isolation vm")
	}
	lock, err := image.Store{Dir: r.Dirs.Images()}.Lock(ctx, "files-"+base.ID)
	if err != nil {
		return tree, err
	}
	defer lock.Close()
	if tree.Exists() {
		return tree, nil
	}
	if err := progress.Begin("copying out the image's files, once").End(tree.Fill(ctx, guest, base)); err != nil {
		return tree, fmt.Errorf("cannot copy out the image's files: %w; make the image again, or use --isolation vm", err)
	}
	return tree, nil
}
