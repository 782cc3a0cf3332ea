package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/vm"
	"github.com/jetable/jetable/internal/wire"
)

// recipePatience keeps a script that hangs from holding up every start that waits for its image.
const recipePatience = 3 * time.Hour

// A Recipe is a script that root runs once, in a sandbox with no secret. The
// disk that it leaves is kept as a derived image.
type Recipe struct {
	// Title says what it does, such as "installing Claude Code".
	Title  string
	Script string

	// agent has `image update` apply it again.
	agent bool
	// inProject runs it in the project, under the project's rules. Otherwise it
	// sees no folder, and the result serves every project.
	inProject, readOnly bool
}

// derive returns base with the recipe applied, from the store if it was applied before.
func (r Request) derive(ctx context.Context, base image.Image, recipe Recipe) (image.Image, error) {
	if base.Foreign != nil {
		return base, fmt.Errorf("%s is not possible in an imported disk, which runs no commands of jetable's; choose another --image", recipe.Title)
	}
	store, size := r.store(), r.workingSize(base)
	key := fmt.Appendln(nil, base.ID, int64(size), recipe.Script)
	if s := r.Settings; recipe.inProject { // what it could see and do may be in the result
		key = fmt.Appendf(key, "%q %q %q %q %q %t", r.usersProject(), base.Env, s.Hide, s.Show, s.GuestOnly, !recipe.readOnly && (s.ReadOnly || s.Review || s.Fresh))
	}
	id := fmt.Sprintf("%.8x", sha256.Sum256(key))
	if derived, err := store.ByID(id); !errors.Is(err, image.ErrNotFound) {
		derived.Touch()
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

	maker, err := r.maker(recipe)
	if err != nil {
		return base, err
	}
	maker.Settings.Disk = size
	// The new image takes these from base.
	if base.Agent = ""; recipe.agent {
		base.Agent = recipe.Script
	}
	if recipe.inProject {
		base.Project = r.Settings.Project
	}
	plan, err := vm.NewPlan(ctx, r.Dirs, maker.shape(base))
	if err == nil { // a recipe that fails is soon tried again
		plan, err = plan.WithTemplate(ctx)
	}
	if err != nil {
		return base, err
	}
	step := progress.Begin(recipe.Title + ", once")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if recipe.agent {
		maker.offerPackage(ctx, recipe.Script, base, step)
	}
	w, err := maker.openWorkshop(ctx, plan)
	if err != nil {
		return base, step.End(err)
	}
	if err = w.script(ctx, recipe.Script, step); err != nil {
		err = fmt.Errorf("%s failed: %w; nothing was kept of the machine, and the next start tries again", recipe.Title, err)
	}
	derived, err := w.close(err, id, strings.TrimPrefix(recipe.Title, "installing "))
	if err = step.End(err); w.Receipt != "" && (err != nil || !recipe.readOnly) {
		progress.Say("`jetable receipt " + w.Receipt + "` says what that read, changed and reached")
	}
	return derived, err
}

// workingSize is that of the disk on which base is changed. The result cannot be put on a smaller one.
func (r Request) workingSize(base image.Image) settings.Size {
	return max(min(r.Settings.Disk, settings.Defaults().Disk), settings.Size(base.Size))
}

// maker returns the request for a recipe's own sandbox.
func (r Request) maker(recipe Recipe) (Request, error) {
	maker := Request{Dirs: r.Dirs, Confirm: r.Confirm, Settings: r.Settings}
	if recipe.inProject {
		maker.Settings.ReadOnly = r.Settings.ReadOnly || recipe.readOnly
		maker.Settings.Shares, maker.Settings.Secrets = nil, nil
		maker.Forwarded = r.Forwarded.projectAlone(maker.Settings.ReadOnly)
		return maker, nil
	}
	// Other projects may use the result, so this one's rules and addresses have no part in it.
	var err error
	maker.Settings, err = settings.LoadUser(r.Dirs)
	maker.Settings.Offline = false
	return maker, err
}

// A workshop is a sandbox whose disk may become an image. It has no secret, and
// no folder unless its settings have a project.
type workshop struct {
	*sandbox.Sandbox
	store image.Store
}

func (r Request) openWorkshop(ctx context.Context, plan vm.Plan) (w workshop, err error) {
	spec := supervisor.Spec{Name: NewName("image"), Dirs: r.Dirs, Machine: plan, Project: r.Settings.Project, Image: r.imageName()}
	if spec.Project != "" {
		if spec.Folders, err = r.folders(); err != nil {
			return w, err
		}
	}
	if err := r.connect(&spec, plan.Image); err != nil {
		return w, err
	}
	spec.Env = slices.Concat(spec.Env, r.Env)
	s, err := sandbox.Start(ctx, spec)
	return workshop{s, r.store()}, err
}

// bootWorkshop does without a template, whose disk would be one more layer for good.
func (r Request) bootWorkshop(ctx context.Context, base image.Image) (workshop, error) {
	plan, err := vm.NewPlan(ctx, r.Dirs, r.shape(base))
	if err != nil {
		return workshop{}, err
	}
	return r.openWorkshop(ctx, plan)
}

// script has root run a script, which must succeed.
func (w workshop) script(ctx context.Context, script string, output io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, recipePatience, fmt.Errorf("it took over %s", recipePatience))
	defer cancel()
	status, err := w.Run(ctx, sandbox.Command{
		Exec:   wire.Exec{Args: []string{"/bin/sh", "-ec", script}, Root: true, Env: []string{"DEBIAN_FRONTEND=noninteractive"}},
		Stdout: output, Stderr: output,
	})
	if err == nil && status != 0 {
		err = fmt.Errorf("status %d", status)
	}
	return err
}

// close ends the sandbox. Unless its work has failed, its disk becomes the image with that ID.
func (w workshop) close(failure error, id, note string) (image.Image, error) {
	if failure != nil {
		_, err := w.Stop(supervisor.Stop{Code: supervisor.StatusFailed})
		return image.Image{}, errors.Join(failure, err)
	}
	ending, err := w.Stop(supervisor.Stop{Commit: &supervisor.Commit{ID: id, Note: note}})
	if err == nil && ending.Reason != "" {
		err = errors.New(ending.Reason)
	}
	if err != nil {
		return image.Image{}, fmt.Errorf("cannot keep the machine's disk: %w", err)
	}
	return w.store.ByID(id)
}
