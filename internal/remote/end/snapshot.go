package end

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

// Only a virtual machine can be saved. Behind the other walls a snapshot is of
// the task's copy of the folders, and the guest goes on running:
//
//	snapshots/tags/TAG/KEY   the listing of each folder
//	snapshots/contents/      their files
const (
	snapshotsDir = "snapshots"
	undoTag      = "before-restore"
)

func (t *task) tagPath(tag string) string { return filepath.Join(t.dir, snapshotsDir, "tags", tag) }

func (t *task) contents() listing.Store {
	return listing.Store(filepath.Join(t.dir, snapshotsDir, "contents"))
}

func (t *task) snapshots() (all []sandbox.Snapshot) {
	entries, _ := os.ReadDir(t.tagPath(""))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			all = append(all, sandbox.Snapshot{Tag: entry.Name(), Taken: info.ModTime()})
		}
	}
	slices.SortFunc(all, func(a, b sandbox.Snapshot) int { return a.Taken.Compare(b.Taken) })
	return all
}

func (t *task) changeFolders(ctx context.Context, c sandbox.Change) (out sandbox.Outcome, err error) {
	given := cmp.Or(c.Snapshot, c.Forget, c.Restore)
	tag, err := settings.ParseName(given)
	if err != nil {
		return out, fmt.Errorf("%.80q cannot be used: %w", given, err)
	}
	lock, err := disk.Lock(ctx, filepath.Join(t.dir, snapshotsDir, "lock"), nil)
	if err != nil {
		return out, err
	}
	defer lock.Close()
	_, missing := os.Stat(t.tagPath(tag))
	switch {
	case c.Snapshot != "" && missing == nil:
		return out, fmt.Errorf("%s has a snapshot %s; choose another tag, or remove it with `jetable snapshot --rm %[1]s %[2]s`", t.Name, tag)
	case c.Snapshot != "":
		out.Notice = "the snapshot holds the folders alone: only a virtual machine's memory and disk can be saved"
		return out, t.snapshot(tag)
	case missing != nil:
		return out, fmt.Errorf("%s has no snapshot %.80q; `jetable snapshot %[1]s` lists them", t.Name, tag)
	case c.Forget != "":
		return out, errors.Join(os.RemoveAll(t.tagPath(tag)), t.pruneContents())
	}
	out.Undo, out.Notice = undoTag, "only the folders go back; the sandbox's programs and its other files stay as they are"
	out.Files.Done, err = t.restore(tag)
	return out, err
}

// snapshot replaces any of that tag.
func (t *task) snapshot(tag string) error {
	work, err := disk.NewWorkDir(filepath.Join(t.dir, snapshotsDir, "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	for _, f := range t.Folders {
		if f.ReadOnly {
			continue
		}
		l, err := t.store(f.Host)
		if err == nil {
			err = l.Save(filepath.Join(work.Path, disk.NameFor(f.Host)))
		}
		if err != nil {
			return fmt.Errorf("cannot take a snapshot: %w", err)
		}
	}
	if err := errors.Join(os.RemoveAll(t.tagPath(tag)), os.MkdirAll(t.tagPath(""), 0o700)); err != nil {
		return err
	}
	return work.Commit(t.tagPath(tag))
}

// store saves the contents of a folder, and returns its listing.
func (t *task) store(folder string) (listing.Listing, error) {
	v, err := t.scan(folder)
	if err != nil {
		return nil, err
	}
	defer v.folder.Close()
	for _, e := range t.contents().Lacks(v.now) {
		file, err := v.open(e.Path)
		if err != nil {
			return nil, err
		}
		err = t.contents().Add(e, func(w io.Writer) (listing.Sum, error) { return listing.SumOf(io.TeeReader(file, w), e.Size) })
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	if len(t.contents().Lacks(v.now)) > 0 {
		return nil, errors.New("the sandbox changed a file meanwhile; try again")
	}
	return v.now, nil
}

// restore returns the paths that it changed.
func (t *task) restore(tag string) (done []string, err error) {
	wanted := map[string]listing.Listing{}
	for _, f := range t.Folders {
		if f.ReadOnly {
			continue
		}
		if wanted[f.Host], err = listing.Load(filepath.Join(t.tagPath(tag), disk.NameFor(f.Host))); err != nil {
			return nil, err
		}
	}
	if err := t.snapshot(undoTag); err != nil {
		return nil, err
	}
	for folder, then := range wanted {
		v, err := t.scan(folder)
		if err != nil {
			return nil, err
		}
		laid, err := t.contents().Lay(v.folder, then.Since(v.now, listing.Entry.Alike))
		if _ = v.folder.Close(); err != nil {
			return nil, fmt.Errorf("cannot restore all of %s: %w; `jetable restore %s %s` takes back what was done", tag, err, t.Name, undoTag)
		}
		for path := range laid {
			done = append(done, path)
		}
	}
	return done, t.pruneContents()
}

func (t *task) pruneContents() error {
	var used []listing.Listing
	for _, snapshot := range t.snapshots() {
		for _, f := range t.Folders {
			if f.ReadOnly {
				continue
			}
			l, err := listing.Load(filepath.Join(t.tagPath(snapshot.Tag), disk.NameFor(f.Host)))
			if err != nil {
				return err
			}
			used = append(used, l)
		}
	}
	t.contents().Keep(used...)
	return nil
}
