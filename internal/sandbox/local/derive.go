package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings"
)

// A Recipe is a script that root runs once, in a sandbox with no secret. The
// disk that it leaves is kept as a derived image.
type Recipe struct {
	// Title says what it does, such as "installing Claude Code".
	Title  string
	Script string

	// agent has `image update` apply it again.
	agent bool
	// optional says that the start goes on if it fails.
	optional bool
	// inProject runs it in the project, under the project's rules. Otherwise it
	// sees no folder, and the result serves every project.
	inProject, readOnly bool
	// alone keeps the result for this project, although it sees no folder.
	alone bool
	// offline keeps it from every host.
	offline bool
	// hosts are allowed, and env is set, for this recipe only.
	hosts, env []string
	// inputs are put in the guest first.
	inputs []input
	// started gives its sandbox the start script and the user's name that the project's will have.
	started bool
	// report, if set, gets what the script has left in reportFile.
	report *string
}

// derive returns base with the recipe applied, from the store if it was applied before.
func (b Builder) derive(ctx context.Context, base image.Image, recipe Recipe) (image.Image, error) {
	if base.Foreign != nil {
		return base, fmt.Errorf("%s is not possible in an imported disk, which runs no commands of jetable's; choose another --image", recipe.Title)
	}
	store, size := b.Store(), b.workingSize(base)
	id := b.derivedID(base, recipe)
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

	maker, err := b.maker(recipe)
	if err != nil {
		return base, err
	}
	maker.Settings.Disk, maker.Hosts, maker.Env = size, recipe.hosts, recipe.env
	if recipe.started {
		maker.Files, maker.Alias = b.startFiles(false), b.Alias
	}
	// The new image takes these from base.
	if base.Agent = ""; recipe.agent {
		base.Agent = recipe.Script
	}
	if recipe.inProject || recipe.alone {
		base.Project = b.Settings.Project
	}
	plan, err := maker.PlanStage(ctx, base, true) // a recipe that fails is soon tried again
	if err != nil {
		return base, err
	}
	step := progress.Begin(recipe.Title + ", once")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !recipe.inProject {
		maker.offerPackage(ctx, recipe.Script, base, b.SharedPaths(), step)
	}
	w, err := maker.openStage(ctx, plan)
	if err != nil {
		return base, step.End(err)
	}
	if err = w.follow(ctx, recipe, step); isUnneeded(err) && recipe.alone {
		_, _ = w.close(err, "", "")
		return base, errors.Join(step.End(nil), err)
	} else if err != nil && recipe.optional {
		err = fmt.Errorf("%s failed: %w", recipe.Title, err)
	} else if err != nil {
		err = fmt.Errorf("%s failed: %w; nothing was kept of the machine, and the next start tries again", recipe.Title, err)
	}
	derived, err := w.close(err, id, strings.TrimPrefix(recipe.Title, "installing "))
	if err = step.End(err); w.record.Receipt != "" && (err != nil || !recipe.readOnly) {
		progress.Say("`jetable receipt " + w.record.Receipt + "` says what that read, changed and reached")
	}
	return derived, err
}

func (b Builder) derivedID(base image.Image, recipe Recipe) string {
	key := fmt.Appendln(nil, base.ID, int64(b.workingSize(base)), recipe.Script)
	if s := b.Settings; recipe.inProject { // what it could see and do may be in the result
		key = fmt.Appendf(key, "%q %q %q %q %q %t", b.UsersProject(), base.Env, s.Hide, s.Show, s.GuestOnly, !recipe.readOnly && (s.ReadOnly || s.Review || s.Fresh))
	} else if recipe.alone {
		key = fmt.Appendf(key, "%q %q", b.UsersProject(), base.Env)
	}
	if recipe.inProject && !recipe.readOnly { // it may have filled guest-only folders, which are kept apart from the image
		key = fmt.Appendln(key, b.Lasting().Epoch(b.Dirs), b.Settings.ShareDependencies)
	}
	for _, in := range recipe.inputs {
		key = fmt.Appendf(key, "%q %q", in.dir, in.key)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(key))
}

// workingSize is that of the disk on which base is changed. The result cannot be put on a smaller one.
func (b Builder) workingSize(base image.Image) settings.Size {
	return max(min(b.Settings.Disk, settings.Defaults().Disk), settings.Size(base.Size))
}

// maker returns the builder for a recipe's own sandbox.
func (b Builder) maker(recipe Recipe) (Builder, error) {
	if recipe.inProject {
		return Builder{b.ProjectAlone(recipe.readOnly)}, nil
	}
	// Other projects may use the result, so this one's rules and addresses have no part in it.
	s, err := settings.LoadUser(b.Dirs)
	if s.Offline = recipe.offline; s.Offline {
		s.Allow, s.HostPorts, s.Networks, s.OpenNetwork = nil, nil, nil, false
	}
	return At(b.Dirs).Builder(s), err
}
