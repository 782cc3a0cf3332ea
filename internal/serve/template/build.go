package template

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/serve/service"
)

const (
	// maxActive is the most builds of one tenant that wait or run.
	maxActive = 16
	// patience is how long a build may wait for its files, and how long it may run.
	patience = time.Hour
	// beat is how often a build shows that its server lives.
	beat = 10 * time.Second
)

// Request makes a build that waits for its files and its recipe. Of wanted, it reads Name, which may end in :TAG, and the sizes.
func (b *Builder) Request(ctx context.Context, t service.Tenant, wanted Build, tags []string) (build Build, err error) {
	name, tag, hasTag := strings.Cut(strings.ToLower(wanted.Name), ":")
	if hasTag {
		tags = append(tags, tag)
	} else if len(tags) == 0 {
		tags = []string{DefaultTag}
	}
	if tags, err = checkTags(tags); cmp.Or(err, checkName(name)) != nil {
		return build, cmp.Or(err, checkName(name))
	}
	build = newBuild(t.Name, name, tags...)
	build.CPUs, build.Memory = wanted.CPUs, wanted.Memory
	return build, b.locked(ctx, t.Name, func(s shelf) error {
		all, err := s.builds("")
		if err != nil {
			return err
		}
		if active := slices.DeleteFunc(all, func(b Build) bool { return !b.active() }); len(active) >= maxActive {
			// A client that fails before its uploads leaves a build waiting, which must not keep the next one out for long.
			stale := slices.IndexFunc(active, func(b Build) bool { return b.Status == Waiting && time.Since(b.Created) > abandonedAfter })
			if stale < 0 {
				return service.OverQuota.Errorf("this key has %d builds under way; wait for one", maxActive)
			}
			if err := s.write(active[stale].failed("", neverStarted)); err != nil {
				return err
			}
		}
		return s.write(build)
	})
}

func newBuild(owner, name string, tags ...string) Build {
	b := Build{ID: service.NewID(), TemplateID: idOf(owner, name), Name: name, Status: Waiting, Created: time.Now(), Ticket: rand.Text(), Tags: map[string]time.Time{}}
	for _, tag := range tags {
		b.Tags[tag] = time.Time{}
	}
	return b
}

const neverStarted = "the build was never started"

func (b Build) failed(step, why string) Build {
	b.Status, b.Finished, b.FailedStep, b.Failure, b.Tags, b.Ticket = Failed, time.Now(), step, why, nil, ""
	return b
}

// Start begins a build that waits, and returns at once.
func (b *Builder) Start(ctx context.Context, t service.Tenant, templateID, id string, r Recipe) error {
	return b.change(ctx, t.Name, func(s shelf) error {
		build, err := s.read(templateID, id)
		if err != nil {
			return err
		}
		if build.Status != Waiting {
			return service.Conflict.Errorf("build %s has been started before", id)
		}
		if err = b.start(s, build, r); err != nil {
			_ = s.write(build.failed("", b.service.Public(ctx, err).Message)) // or else it is in an hour
		}
		return err
	})
}

// start needs the shelf's lock.
func (b *Builder) start(s shelf, build Build, r Recipe) error {
	if err := cmp.Or(context.Cause(b.life), r.check()); err != nil {
		return err
	}
	for _, step := range r.Steps {
		if step.Type != "COPY" {
			continue
		}
		if build.Files = append(build.Files, step.Files); !hostpath.Exists(s.file(step.Files)) {
			return service.Invalid.Errorf("the files of %s were not uploaded", step)
		}
	}
	build.Status, build.Ticket, build.Recipe = Building, "", r.interpreter
	if err := s.write(build); err != nil {
		return err
	}
	file, err := os.OpenFile(s.path(build, ".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(b.life)
	b.mine.Store(build.ID, cancel)
	w := &work{Builder: b, tenant: b.service.As(s.owner), build: build, recipe: r, log: &log{file: file}}
	b.running.Go(func() {
		defer b.mine.Delete(build.ID)
		defer cancel(nil)
		defer file.Close()
		w.carryOut(ctx)
	})
	return nil
}

func (b *Builder) cancel(id string, why error) {
	if cancel, ok := b.mine.Load(id); ok {
		cancel.(context.CancelCauseFunc)(why)
	}
}

func (w *work) carryOut(ctx context.Context) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, service.Invalid.Errorf("the build took over %s", patience))
	defer cancel()
	id, alive := w.build.ID, ctx
	w.running.Go(func() { every(alive, beat, func() { w.showLife(id) }) })
	err := w.make(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel()
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if w.sandbox.ID != "" {
		_ = w.tenant.Kill(ctx, w.sandbox.ID) // or else tidy does
	}
	if err == nil {
		w.log.say("info", "built in %s", time.Since(w.build.Created).Round(time.Second))
	} else {
		w.build = w.build.failed(w.log.step, w.service.Public(ctx, err).Message)
		w.log.say("error", "%s", w.build.Failure)
	}
	err = w.change(ctx, w.tenant.Name, func(s shelf) error {
		if w.build.Status == Building {
			w.build.Status, w.build.Finished = Ready, time.Now()
			if err := s.give(&w.build, slices.Collect(maps.Keys(w.build.Tags))); err != nil {
				return err
			}
		}
		return w.save(s)
	})
	if err != nil && service.KindOf(err) == service.Internal {
		w.service.Log.Error("cannot store a build's record", "build", w.build.ID, "error", err)
	}
	w.service.Log.Info("build ended", "build", w.build.ID, "tenant", w.tenant.Name, "template", w.build.Name, "status", w.build.Status)
}

// save fails if the template has been deleted, or another server has given this one up for dead.
func (w *work) save(s shelf) error {
	stored, err := s.read(w.build.TemplateID, w.build.ID)
	if err == nil && stored.Status != Building {
		err = errStopped()
	}
	if err != nil {
		return err
	}
	return s.write(w.build)
}

func (w *work) showLife(id string) {
	if err := os.Chtimes(w.log.file.Name(), time.Time{}, time.Now()); os.IsNotExist(err) { // through another server
		w.cancel(id, service.NotFound.Errorf("the template was deleted"))
	}
}
