package template

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/serve/interpreter"
	"github.com/jetable/jetable/internal/serve/service"
)

// Find implements service.Templates. A tenant's own template comes before the server's.
func (b *Builder) Find(ctx context.Context, t service.Tenant, name string) (service.Snapshot, error) {
	found, err := b.find(ctx, t, name, createPatience)
	if err != nil {
		return service.Snapshot{}, err
	}
	all, err := b.service.Backend.Snapshots(ctx)
	if i := slices.IndexFunc(all, func(s service.Snapshot) bool { return s.ID == found.ID }); i >= 0 {
		return all[i], nil
	}
	return service.Snapshot{}, cmp.Or(err, service.NoTemplate(name))
}

// Tagged returns the tenant's build that NAME[:TAG] stands for.
func (b *Builder) Tagged(t service.Tenant, name string) (Build, error) {
	if b.unable != nil {
		return Build{}, service.NoTemplate(name)
	}
	return b.shelfOf(t.Name).tagged(name)
}

// Builds returns those of a template, newest first. Unless one is ready and has a tag, there is no such template.
func (b *Builder) Builds(t service.Tenant, name string) ([]Build, error) {
	if b.unable != nil {
		return nil, service.NoTemplate(name)
	}
	id, _ := split(t.Name, name)
	all, err := b.shelfOf(t.Name).builds(id)
	if err == nil && !slices.ContainsFunc(all, Build.usable) {
		return nil, service.NoTemplate(name)
	}
	return all, err
}

// Lookup returns the ID of a template, and whether it is the server's own.
func (b *Builder) Lookup(t service.Tenant, name string) (id string, public bool, err error) {
	all, err := b.Builds(t, name)
	switch {
	case err == nil:
		return all[0].TemplateID, false, nil
	case service.KindOf(err) == service.NotFound && (name == service.DefaultTemplate || name == interpreter.Template && b.unable == nil):
		return name, true, nil
	}
	return "", false, err
}

// List returns the builds of each of the tenant's templates, as Builds does.
func (b *Builder) List(t service.Tenant) ([][]Build, error) {
	if b.unable != nil {
		return nil, nil
	}
	all, err := b.shelfOf(t.Name).builds("")
	byTemplate := map[string][]Build{}
	for _, build := range all {
		byTemplate[build.TemplateID] = append(byTemplate[build.TemplateID], build)
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(byTemplate)), func(builds []Build) bool { return !slices.ContainsFunc(builds, Build.usable) }), err
}

// Tag gives more tags to the build that NAME[:TAG] stands for, and takes them from any other.
func (b *Builder) Tag(ctx context.Context, t service.Tenant, name string, tags []string) (build Build, err error) {
	if tags, err = checkTags(tags); err != nil {
		return build, err
	}
	err = b.change(ctx, t.Name, func(s shelf) error {
		if build, err = s.tagged(name); err != nil {
			return err
		}
		if err := s.give(&build, tags); err != nil {
			return err
		}
		if _, err := checkTags(slices.Collect(maps.Keys(build.Tags))); err != nil {
			return err
		}
		return s.write(build)
	})
	return build, err
}

// Untag takes tags from a template. A build that has no other is removed.
func (b *Builder) Untag(ctx context.Context, t service.Tenant, name string, tags []string) error {
	tags, err := checkTags(tags)
	if err != nil {
		return err
	}
	return b.change(ctx, t.Name, func(s shelf) error {
		all, err := b.Builds(t, name)
		// Those that have lost a tag to another are written first, or it would fall back to them.
		for _, holders := range []bool{false, true} {
			for _, build := range all {
				left := maps.Clone(build.Tags)
				maps.DeleteFunc(left, func(tag string, _ time.Time) bool { return slices.Contains(tags, tag) })
				if holds := len(left) < len(build.Tags); err == nil && build.Status == Ready && holds == holders {
					build.Tags = left
					err = s.write(build)
				}
			}
		}
		return err
	})
}

// Remove removes a template with all its builds, and ends those under way. Its sandboxes go on.
func (b *Builder) Remove(ctx context.Context, t service.Tenant, name string) error {
	if b.unable != nil {
		return service.NoTemplate(name)
	}
	return b.change(ctx, t.Name, func(s shelf) error {
		id, _ := split(t.Name, name)
		all, err := s.builds(id)
		if len(all) == 0 {
			return cmp.Or(err, service.NoTemplate(name))
		}
		for _, build := range slices.Backward(all) {
			if err := os.Remove(s.path(build, ".json")); err != nil {
				return err
			}
			b.cancel(build.ID, service.NoTemplate(name))
		}
		return nil
	})
}

// change is locked, and then frees what is no longer needed.
func (b *Builder) change(ctx context.Context, owner string, do func(shelf) error) error {
	return b.locked(ctx, owner, func(s shelf) error {
		err := do(s)
		b.tidy(s, false)
		return err
	})
}
