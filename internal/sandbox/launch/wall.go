package launch

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/driver"
)

// wallRequest asks for the settings' wall, around base.
func (r Request) wallRequest(base image.Image) driver.Request {
	return driver.Request{Settings: r.Settings, Dirs: r.Dirs, Shared: r.SharedPaths(), Image: base}
}

// enclose completes the spec with the wall around base.
func (r Request) enclose(ctx context.Context, spec *supervisor.Spec, base image.Image) (err error) {
	if r.Machine != nil {
		spec.Machine = *r.Machine
	} else if spec.Machine, err = wall.Plan(ctx, r.wallRequest(base)); err != nil {
		return err
	}
	spec.Env, spec.Files = slices.Concat(spec.Machine.Env, spec.Env), slices.Concat(spec.Machine.Files, spec.Files)
	if r.Settings.Isolation.Has(settings.HostFiles) {
		spec.Image = ""
	}
	return nil
}

// PlanStage plans the wall in which base is changed. Only one that boots has a disk, so the settings do not choose it.
// A template's disk would be one more layer of the result, and is worth it where the work may be tried again.
func (r Request) PlanStage(ctx context.Context, base image.Image, template bool) (driver.Plan, error) {
	request := r.wallRequest(base)
	request.Settings.Isolation, request.NoTemplate = settings.WallsWith(settings.Boots)[0], !template
	return wall.Plan(ctx, request)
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

// findOnHost checks that a wall which installs nothing shows the agent's program.
func (r Request) findOnHost(d *agent.Definition) error {
	program, err := exec.LookPath(d.Command[0])
	if err != nil {
		return fmt.Errorf("the process wall runs this computer's own %s, and `%s` is not installed; install it, or use another --isolation", d.Title, d.Command[0])
	}
	target, _ := filepath.EvalSymlinks(program)
	shown, err := wall.Shows(r.wallRequest(image.Image{}), target)
	if err == nil && !shown {
		err = fmt.Errorf("%s is in %s, which the process wall does not show; give --readable with the folder that it is installed in", d.Title, filepath.Dir(target))
	}
	return err
}
