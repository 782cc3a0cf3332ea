package template

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
)

const recordVersion = 1

// A Status is how far a build has come.
type Status string

// The statuses. A build waits while its client uploads files.
const (
	Waiting  Status = "waiting"
	Building Status = "building"
	Ready    Status = "ready"
	Failed   Status = "error"
)

// A Build is the record of one.
type Build struct {
	Version    int       `json:"version"`
	ID         string    `json:"id"`
	TemplateID string    `json:"template_id"`
	Name       string    `json:"name"`
	Status     Status    `json:"status"`
	Created    time.Time `json:"created"`
	Finished   time.Time `json:"finished,omitzero"`
	// Tags has when each was given. Of a template's ready builds, a tag stands for the one that got it last.
	Tags map[string]time.Time `json:"tags,omitempty"`
	// CPUs, Memory and Disk are what was asked for, until they are what it has.
	CPUs   int   `json:"cpus,omitempty"`
	Memory int64 `json:"memory,omitempty"`
	Disk   int64 `json:"disk,omitempty"`
	// Failure says why it failed, and FailedStep where: "base", a number from 1, or "finalize".
	Failure    string `json:"failure,omitempty"`
	FailedStep string `json:"failed_step,omitempty"`
	// Start and Check are its commands, for the templates that are built on it.
	Start string `json:"start,omitempty"`
	Check string `json:"check,omitempty"`
	// Steps are the IDs of the cached steps that it has used or made, and Files the hashes of its uploads.
	Steps []string `json:"steps,omitempty"`
	Files []string `json:"files,omitempty"`
	// Ticket signs the addresses of uploads, while it waits.
	Ticket string `json:"ticket,omitempty"`
	// Recipe is the version of the server's own template.
	Recipe string `json:"recipe,omitempty"`
}

func (b Build) active() bool { return b.Status == Waiting || b.Status == Building }

// A shelf is one tenant's folder:
//
//	builds/TEMPLATE.BUILD.json, builds/TEMPLATE.BUILD.log
//	files/HASH
//
// Records are replaced whole, so reading needs no lock.
type shelf struct{ owner, dir string }

// tenantPrefix keeps tenants' folders apart from all else.
const tenantPrefix = "tenant-"

func (b *Builder) shelfOf(owner string) shelf {
	return shelf{owner, filepath.Join(b.shelf.Dir, tenantPrefix+owner)}
}

// locked runs do while no other request changes the tenant's folder.
func (b *Builder) locked(ctx context.Context, owner string, do func(shelf) error) error {
	if b.unable != nil {
		return b.unable
	}
	done, err := b.changing.Take(ctx, owner)
	if err != nil {
		return err
	}
	defer done()
	s := b.shelfOf(owner)
	lock, err := disk.Lock(ctx, filepath.Join(s.dir, "lock"), nil) // against other servers
	if err != nil {
		return err
	}
	defer lock.Close()
	return do(s)
}

func (s shelf) path(b Build, suffix string) string {
	return filepath.Join(s.dir, "builds", b.TemplateID+"."+b.ID+suffix)
}

func (s shelf) write(b Build) error {
	b.Version = recordVersion
	return disk.WriteDurably(s.path(b, ".json"), b)
}

func (s shelf) read(templateID, id string) (b Build, err error) {
	if err = fs.ErrNotExist; service.IsID(templateID) && service.IsID(id) {
		b, err = disk.ReadJSON[Build](s.path(Build{TemplateID: templateID, ID: id}, ".json"), recordVersion)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = service.NotFound.Errorf("build %.64q was not found; its template may have been deleted", id)
	}
	return b, err
}

// builds returns those of one template, or for "" of all, newest first. Each ready one has only the tags that stand for it.
func (s shelf) builds(templateID string) (all []Build, _ error) {
	entries, err := os.ReadDir(filepath.Join(s.dir, "builds"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	latest := map[[2]string]time.Time{}
	for _, entry := range entries {
		parts := strings.Split(entry.Name(), ".")
		if len(parts) != 3 || parts[2] != "json" || templateID != "" && parts[0] != templateID {
			continue
		}
		b, err := s.read(parts[0], parts[1])
		if service.KindOf(err) == service.NotFound {
			continue
		} else if err != nil {
			return nil, err
		}
		for tag, given := range b.Tags {
			if key := [2]string{b.TemplateID, tag}; b.Status == Ready && given.After(latest[key]) {
				latest[key] = given
			}
		}
		all = append(all, b)
	}
	for _, b := range all {
		for tag, given := range b.Tags {
			if b.Status == Ready && given.Before(latest[[2]string{b.TemplateID, tag}]) {
				delete(b.Tags, tag)
			}
		}
	}
	slices.SortFunc(all, func(a, b Build) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) })
	return all, nil
}

// usable reports whether sandboxes can be made of it.
func (b Build) usable() bool { return b.Status == Ready && len(b.Tags) > 0 }

// tagged returns the build that NAME[:TAG] stands for. TAG may be a build's ID.
func (s shelf) tagged(name string) (Build, error) {
	id, tag := split(s.owner, name)
	all, err := s.builds(id)
	for _, b := range all {
		if _, has := b.Tags[tag]; b.usable() && (has || b.ID == tag) {
			return b, nil
		}
	}
	return Build{}, cmp.Or(err, service.NoTemplate(name))
}

// give gives a build tags, later than any other has got them, whatever the servers' clocks say.
func (s shelf) give(b *Build, tags []string) error {
	others, err := s.builds(b.TemplateID)
	if b.Tags == nil {
		b.Tags = map[string]time.Time{}
	}
	for _, tag := range tags {
		given := time.Now()
		for _, other := range others {
			if !given.After(other.Tags[tag]) {
				given = other.Tags[tag].Add(time.Microsecond)
			}
		}
		b.Tags[tag] = given
	}
	return err
}
