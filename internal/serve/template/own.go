package template

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/interpreter"
	"github.com/jetable/jetable/internal/serve/service"
)

// createPatience ends before the 60 seconds that the SDK gives a create, so that its user learns what is going on.
const createPatience = 45 * time.Second

// find returns the build that a name stands for. If that is the interpreter and has to be built, it waits for so long.
func (b *Builder) find(ctx context.Context, t service.Tenant, name string, wait time.Duration) (Build, error) {
	found, err := b.Tagged(t, name)
	if id, tag := split(service.Own, name); service.KindOf(err) != service.NotFound || id != idOf(service.Own, interpreter.Template) || tag != DefaultTag {
		return found, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, service.Conflict.Errorf(
		"this server is building the code interpreter, which takes a few minutes, once; try again then. `jetable serve --interpreter` builds it at the start"))
	defer cancel()
	return b.interpreter(ctx, true)
}

// PrepareInterpreter returns once the code interpreter's template is built, and is of this server's version.
func (b *Builder) PrepareInterpreter(ctx context.Context) error {
	_, err := b.interpreter(ctx, false)
	return err
}

// interpreter returns the server's own template. With lenient, one of another version does until the next is built.
func (b *Builder) interpreter(ctx context.Context, lenient bool) (Build, error) {
	if b.unable != nil {
		return Build{}, b.unable
	}
	s, r := b.shelfOf(service.Own), Recipe{Template: service.DefaultTemplate}
	for _, text := range interpreter.Install() {
		r.Steps = append(r.Steps, Step{Type: "RUN", Args: []string{text, "root"}})
	}
	r.interpreter = keyOf(b.shelf.Version(service.DefaultTemplate), r.Steps)
	found, err := s.tagged(interpreter.Template)
	if err == nil && found.Recipe != r.interpreter && lenient {
		// Only once, or two versions of the server would take turns at it.
		b.renewed.Do(func() { _, _ = b.beginOwn(ctx, r) })
	}
	if err == nil && (found.Recipe == r.interpreter || lenient) || err != nil && service.KindOf(err) != service.NotFound {
		return found, err
	}
	build, err := b.beginOwn(ctx, r)
	for err == nil && build.active() {
		if err = sleep(ctx, checkPause); err == nil {
			build, err = s.read(build.TemplateID, build.ID)
		}
	}
	if err == nil && build.Status == Failed {
		why, _, _ := strings.Cut(build.Failure, "; build again")
		err = service.Conflict.Errorf("the server could not build the code interpreter, which takes packages from Debian's mirrors: %s", why)
	}
	return build, err
}

// beginOwn starts a build of the interpreter, unless a server has done so.
func (b *Builder) beginOwn(ctx context.Context, r Recipe) (build Build, err error) {
	err = b.locked(ctx, service.Own, func(s shelf) error {
		all, err := s.builds("")
		if i := slices.IndexFunc(all, func(b Build) bool { return b.active() || b.usable() && b.Recipe == r.interpreter }); i >= 0 {
			build = all[i]
			return nil
		} else if err != nil {
			return err
		}
		build = newBuild(service.Own, interpreter.Template, DefaultTag)
		b.service.Log.Info("building the code interpreter, which takes a few minutes", "log", s.path(build, ".log"))
		return b.start(s, build, r)
	})
	return build, err
}
