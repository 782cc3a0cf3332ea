package template

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
)

// lease is how long a build's sandbox outlives its server, if no other takes over. It outlasts a snapshot, which holds up its renewal.
const lease = 15 * time.Minute

// A work is one build under way.
type work struct {
	*Builder
	tenant service.Tenant
	build  Build
	recipe Recipe
	log    *log

	sandbox service.Sandbox
	// env and built are as the steps so far have left them.
	env   map[string]string
	built service.Built
	// parent is the ID of the latest cached step, or stands for the base. It is empty once a step could not be cached.
	parent string
}

// make ends with the template's snapshot stored.
func (w *work) make(ctx context.Context) error {
	w.log.begin("base", "FROM %.300s", cmp.Or(w.recipe.Image, w.recipe.Template, service.DefaultTemplate))
	base, err := w.findBase(ctx)
	if err != nil {
		return err
	}
	defer base.close()
	from, done, err := w.findCached(ctx, base)
	if err != nil {
		return err
	}
	if err := w.open(ctx, base.image, cmp.Or(from, &base.snapshot)); err != nil {
		return err
	}
	if from == nil && base.prepare != nil {
		if err := base.prepare(ctx); err != nil {
			return err
		}
		if err := w.cache(ctx, nil); err != nil {
			return err
		}
	}
	steps := w.recipe.Steps
	for i, since := 0, done; i < len(steps); i++ {
		label := strconv.Itoa(i + 1)
		if i < done {
			w.log.begin(label, "[%s/%d] CACHED %s", label, len(steps), steps[i])
			continue
		}
		w.log.begin(label, "[%s/%d] %s", label, len(steps), steps[i])
		if err = w.step(ctx, steps[i]); err == nil && steps[i].worthCaching() {
			err, since = w.cache(ctx, steps[since:i+1]), i+1
		}
		if err != nil {
			return err
		}
	}
	if err := w.finish(ctx); err != nil {
		return err
	}
	return w.tenant.Keep(ctx, w.snapshot(w.build.ID, service.AsTemplate))
}

// findCached returns the last cached step that can be gone on from, if any, and how many steps it stands for.
// A key has its parent's ID, so what follows a step that was run again is not found.
func (w *work) findCached(ctx context.Context, base base) (from *service.Snapshot, done int, err error) {
	all, err := w.service.Backend.Snapshots(ctx)
	if w.parent = base.key; err != nil || w.recipe.Force {
		return nil, 0, err
	}
	slices.SortFunc(all, func(a, b service.Snapshot) int { return b.Taken.Compare(a.Taken) })
	advance := func(steps []Step) bool {
		key := keyOf(w.parent, steps)
		i := slices.IndexFunc(all, func(s service.Snapshot) bool {
			return s.Owner == w.tenant.Name && s.Use == service.AsStep && s.Name == key
		})
		if i >= 0 {
			from, w.parent, w.build.Steps = &all[i], all[i].ID, append(w.build.Steps, all[i].ID)
		}
		return i >= 0
	}
	if base.prepare != nil && !advance(nil) {
		return nil, 0, nil
	}
	for i, step := range w.recipe.Steps {
		if step.Force || step.worthCaching() && !advance(w.recipe.Steps[done:i+1]) {
			break
		} else if step.worthCaching() {
			done = i + 1
		}
	}
	return from, done, w.locked(ctx, w.tenant.Name, w.save)
}

// cache stores the sandbox as what the steps have made of the parent. A build that has no room for that goes on.
func (w *work) cache(ctx context.Context, steps []Step) error {
	if w.parent == "" || w.recipe.interpreter != "" {
		return nil
	}
	s := w.snapshot(service.NewID(), service.AsStep)
	s.Name, w.parent, w.build.Steps = keyOf(w.parent, steps), s.ID, append(w.build.Steps, s.ID)
	err := w.locked(ctx, w.tenant.Name, w.save) // first, or tidy would remove it
	if err == nil {
		err = w.tenant.Keep(ctx, s)
	}
	if service.KindOf(err) == service.OverQuota {
		w.log.say("warn", "this step and the next are not cached: %v", err)
		w.parent, err = "", nil
	}
	return err
}

func (w *work) snapshot(id string, use service.Purpose) service.Snapshot {
	w.built.TemplateID = w.build.TemplateID
	return service.Snapshot{ID: id, Use: use, Sandbox: w.sandbox.ID, Template: w.build.Name, Env: maps.Clone(w.env), Built: w.built}
}

// open starts the build's sandbox, and keeps it from its deadline until ctx ends.
func (w *work) open(ctx context.Context, image string, from *service.Snapshot) (err error) {
	wanted := service.Sandbox{Template: image, Build: w.build.ID, Timeout: w.lease(), CPUs: w.build.CPUs, Memory: w.build.Memory}
	made, err := w.tenant.CreateFrom(ctx, *from, wanted)
	if err != nil {
		return err
	}
	w.sandbox, w.built, w.env = made, from.Built, map[string]string{}
	maps.Copy(w.env, from.Env)
	w.build.CPUs, w.build.Memory, w.build.Disk = made.CPUs, made.Memory, made.Disk
	renew := func() {
		_, _ = w.service.Backend.Update(ctx, made.ID, service.Change{Deadline: time.Now().Add(lease)}) // the work itself finds out if it is gone
	}
	renew()
	w.running.Go(func() { every(ctx, min(time.Minute, w.lease()/3+time.Second), renew) })
	return nil
}

func (w *work) lease() time.Duration { return min(lease, w.service.Limits.Timeout) }

// reboot ends all that runs in the sandbox, and boots it from its disk.
func (w *work) reboot(ctx context.Context) error {
	if err := w.tenant.Pause(ctx, w.sandbox.ID, false); err != nil {
		return err
	}
	_, _, err := w.tenant.Connect(ctx, w.sandbox.ID, w.lease(), false)
	return err
}
