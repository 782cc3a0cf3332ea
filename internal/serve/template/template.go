// Package template builds tenants' templates, on any backend that has snapshots.
//
// A build is a sandbox of its tenant's, in which the steps run. A template is a snapshot of
// that sandbox with its start command running, and a cached step is an earlier snapshot. The
// rest is in a folder that all servers share. There a build's record names its snapshots,
// its uploads and its tags, so one write makes a template appear, and tidy removes what no record names.
//
// It distrusts recipes, uploads, registries and guests. It unpacks nothing: archives pass through to the guest.
package template

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
)

// A Builder builds and keeps the templates of a service.
type Builder struct {
	service *service.Service
	shelf   service.Shelf
	// unable says why there can be no templates, if so.
	unable error
	// life ends at Close, and running counts what must end first.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// mine has the function that cancels each build of this server's, by ID.
	mine sync.Map
	// held has the owner of each upload that is open, by *os.File.
	held sync.Map
	// A tenant makes one change to its folder at a time, and has one image unpacked.
	changing, unpacking service.Turns
	// renewed is done once this server has seen to it that the interpreter is of its own version.
	renewed sync.Once
}

func errStopped() error {
	return service.Conflict.Errorf("the server stopped during the build; build again, which goes on from the cached steps")
}

// Open becomes the service's Templates. It removes what an earlier server left half done, and tends the rest until Close.
func Open(s *service.Service) *Builder {
	b := &Builder{service: s, unable: service.Unsupported.Errorf("this server cannot build templates")}
	b.life, b.end = context.WithCancelCause(context.Background())
	if shelver, ok := s.Backend.(service.Shelver); ok {
		b.shelf, b.unable = shelver.Shelf()
	}
	if s.Templates = b; b.unable == nil {
		b.tidyAll(!b.shelf.Shared)
		b.running.Go(func() { every(b.life, abandonedAfter/2, func() { b.tidyAll(false) }) })
	}
	return b
}

// Close fails the builds that are under way, and removes their sandboxes.
func (b *Builder) Close() {
	b.end(errStopped())
	b.running.Wait()
}

func every(ctx context.Context, period time.Duration, do func()) {
	for sleep(ctx, period) == nil {
		do()
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// DefaultTag is that of a name that has none.
const DefaultTag = "default"

// idOf is derived, so that two servers give a new name the same ID.
func idOf(owner, name string) string {
	sum := sha256.Sum256([]byte(owner + "\x00" + name))
	return "i" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:19])
}

// split reads NAME[:TAG], where NAME may be a template's ID.
func split(owner, text string) (id, tag string) {
	name, tag, _ := strings.Cut(strings.ToLower(text), ":")
	if tag == "" {
		tag = DefaultTag
	}
	if service.IsID(name) {
		return name, tag
	}
	return idOf(owner, name), tag
}

const maxTags = 100

func checkTags(tags []string) ([]string, error) {
	if len(tags) > maxTags {
		return nil, service.Invalid.Errorf("a build may have %d tags", maxTags)
	}
	valid, lower := regexp.MustCompile(`^[a-z0-9._-]{1,128}$`), []string{}
	for _, tag := range tags {
		if tag = strings.ToLower(tag); !valid.MatchString(tag) || service.IsID(tag) {
			return nil, service.Invalid.Errorf("%.64q cannot be a tag; use up to 128 letters, digits, dots, dashes and underscores, and no ID", tag)
		}
		lower = append(lower, tag)
	}
	return lower, nil
}

func checkName(name string) error {
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9._/-]{0,127}$`).MatchString(name) || service.IsID(name) || name == service.DefaultTemplate {
		return service.Invalid.Errorf("%.64q cannot name a template; use up to 128 letters, digits, dots, dashes and underscores, and neither %q nor an ID", name, service.DefaultTemplate)
	}
	return nil
}
