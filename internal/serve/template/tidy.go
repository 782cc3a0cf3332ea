package template

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
)

const (
	// abandonedAfter is how long another server's build may show no life.
	abandonedAfter = time.Minute
	// A build that has no tag is remembered for keptFor, if it is among its tenant's latest keptBuilds.
	keptFor    = 24 * time.Hour
	keptBuilds = 50
)

// tidyAll tidies each tenant's folder. With alone, no other server has been running, and this one has only begun.
func (b *Builder) tidyAll(alone bool) {
	entries, _ := os.ReadDir(b.shelf.Dir) // the first build makes it
	for _, entry := range entries {
		if owner, ok := strings.CutPrefix(entry.Name(), tenantPrefix); ok {
			ctx, cancel := context.WithTimeout(b.life, beat) // or one tenant's flood would hold up the rest
			_ = b.locked(ctx, owner, func(s shelf) error {   // the next round tries again
				b.tidy(s, alone)
				return nil
			})
			cancel()
		}
	}
}

// tidy needs the shelf's lock. It fails the builds whose servers have died, and removes what no record names.
func (b *Builder) tidy(s shelf, alone bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	needed, err := b.mark(s, alone)
	if err == nil {
		err = errors.Join(b.sweepBackend(ctx, s.owner, needed), sweepFiles(s, needed, alone))
	}
	if err != nil {
		b.service.Log.Error("cannot tidy templates", "tenant", s.owner, "error", err)
	}
}

// needs is what a tenant's records name.
type needs struct {
	// snapshots and running have IDs, and names those of files.
	snapshots, running, names map[string]bool
	// waiting says that a build may be about to name any upload.
	waiting bool
}

func (b *Builder) mark(s shelf, alone bool) (needs, error) {
	n := needs{snapshots: map[string]bool{}, running: map[string]bool{}, names: map[string]bool{}}
	all, err := s.builds("")
	finished := map[string]bool{}
	for i, build := range all {
		if why := b.whyAbandoned(s, build, alone); why != "" {
			build = build.failed("", why)
			err = errors.Join(err, s.write(build))
		}
		lives := build.active() || build.usable()
		if !lives && (i >= keptBuilds || time.Since(build.Finished) > keptFor) {
			continue
		}
		n.names[filepath.Base(s.path(build, ".json"))], n.names[filepath.Base(s.path(build, ".log"))] = true, true
		n.snapshots[build.ID], n.running[build.ID], n.waiting = lives, build.Status == Building, n.waiting || build.Status == Waiting
		// The next try of a template that has failed goes on from that build's steps.
		if lives || build.Status == Failed && !finished[build.TemplateID] {
			for _, id := range build.Steps {
				n.snapshots[id] = true
			}
			for _, hash := range build.Files {
				n.names[hash] = true
			}
		}
		finished[build.TemplateID] = finished[build.TemplateID] || build.Status == Ready || build.Status == Failed && len(build.Steps) > 0
	}
	return n, err
}

func (b *Builder) whyAbandoned(s shelf, build Build, alone bool) string {
	if build.Status == Waiting && time.Since(build.Created) > patience {
		return neverStarted
	}
	if _, mine := b.mine.Load(build.ID); build.Status != Building || mine {
		return ""
	}
	if f, err := os.Open(s.path(build, ".log")); err == nil { // opening it gets past a network file system's cache
		defer f.Close()
		if info, err := f.Stat(); !alone && (err != nil || time.Since(info.ModTime()) < abandonedAfter) {
			return ""
		}
	}
	return errStopped().Error()
}

func (b *Builder) sweepBackend(ctx context.Context, owner string, n needs) error {
	backend := b.service.Backend
	sandboxes, err := backend.List(ctx)
	snapshots, listErr := backend.Snapshots(ctx)
	errs := []error{err, listErr}
	for _, s := range sandboxes {
		if s.Owner == owner && s.Build != "" && !n.running[s.Build] {
			errs = append(errs, b.service.As(owner).Kill(ctx, s.ID))
		}
	}
	for _, s := range snapshots {
		if s.Owner == owner && s.Use != "" && !n.snapshots[s.ID] {
			errs = append(errs, backend.RemoveSnapshot(ctx, s.ID))
		}
	}
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool { return service.KindOf(err) == service.NotFound })...)
}

func sweepFiles(s shelf, n needs, alone bool) (err error) {
	for _, dir := range []string{"builds", "files"} {
		entries, _ := os.ReadDir(filepath.Join(s.dir, dir))
		for _, entry := range entries {
			keep := n.names[entry.Name()] || dir == "files" && n.waiting
			if info, err := entry.Info(); err == nil && dir == "files" && checkHash(entry.Name()) != nil { // an upload under way, or cut off
				keep = !alone && time.Since(info.ModTime()) < 5*UploadPatience
			}
			if !keep {
				err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, dir, entry.Name())))
			}
		}
	}
	return err
}
