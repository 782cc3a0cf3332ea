package remote

import (
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// Guarded returns the test of whether a change is one that any sandbox has held: a hook, a tool's settings, or what --hold names.
func (t *Task) Guarded() (func(held.Change) bool, error) {
	rules := map[string]*pathrule.Set{}
	for _, f := range t.Folders {
		var err error
		if rules[f.Host], err = t.rules(f); err != nil {
			return nil, err
		}
	}
	return func(c held.Change) bool {
		var modes []fs.FileMode
		if c.Base.Exists() {
			modes = append(modes, c.Base.Mode)
		}
		if version, err := nofollow.Lstat(c.Data); err == nil {
			modes = append(modes, version.Mode)
		} else if c.Data != "" { // a fetch has just replaced it
			return true
		}
		for _, mode := range modes {
			if rules[c.Root] == nil || rules[c.Root].Of(c.Path, pathrule.KindOf(mode)) != pathrule.Live {
				return true
			}
		}
		return false
	}, nil
}

// Each command fetches anew while a task goes on, so a server could show one hook to diff and give apply another.
// It could also leave one in an earlier turn, for an undo to uncover.

// NoteShown remembers the guarded changes to paths, or all if that is nil, as those that the user has read.
// A diff of some turns shows none as it would be applied.
func (t *Task) NoteShown(ctx context.Context, paths *receipt.Selection, during ...journal.Span) error {
	return t.edit(ctx, func() error {
		if t.Shown = true; len(during) > 0 {
			return nil
		}
		guarded, err := t.Guarded()
		waiting, listErr := held.List(t.Receipt.Dir)
		shown, shownErr := t.shown()
		if err := errors.Join(err, listErr, shownErr); err != nil {
			return err
		}
		for folder, l := range shown {
			maps.DeleteFunc(l, func(path string, _ listing.Entry) bool { return paths.Has(folder, path) })
			for _, c := range waiting {
				if c.Root != folder || !paths.Has(folder, c.Path) || !guarded(c) {
					continue
				}
				if e, err := listing.OfHeld(c); err == nil {
					l[c.Path] = e
				}
			}
			if err := l.Save(t.listingFile(folder, "shown")); err != nil {
				return err
			}
		}
		return nil
	})
}

// Unread returns the test of whether a guarded change is not the one that was shown. It passes all if the user never looked.
func (t *Task) Unread() (func(held.Change) bool, error) {
	shown, err := t.shown()
	return func(c held.Change) bool {
		then, ok := shown[c.Root][c.Path]
		if !t.Shown || !ok {
			return t.Shown
		}
		now, err := listing.OfHeld(c)
		return err != nil || !now.Alike(then)
	}, err
}

func (t *Task) shown() (byFolder map[string]listing.Listing, err error) {
	byFolder = map[string]listing.Listing{}
	for _, f := range t.Folders {
		if byFolder[f.Host], err = loadIfAny(t.listingFile(f.Host, "shown")); err != nil {
			return nil, err
		}
	}
	return byFolder, nil
}

func loadIfAny(path string) (listing.Listing, error) {
	l, err := listing.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return listing.Listing{}, nil
	}
	return l, err
}
