package remote

import (
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/remote/listing"
)

// Each command fetches anew while a task goes on, so a server could show one hook to diff and give apply another.

// NoteShown remembers the changes to paths, or all if that is nil, as those that the user has read.
func (t *Task) NoteShown(ctx context.Context, paths *receipt.Selection) error {
	return t.edit(ctx, func() error {
		for _, f := range t.Folders {
			fetched, shown, err := t.versions(f.Host)
			if err != nil {
				return err
			}
			maps.DeleteFunc(shown, func(path string, _ listing.Entry) bool { return paths.Has(f.Host, path) })
			for path, e := range fetched {
				if paths.Has(f.Host, path) {
					shown[path] = e
				}
			}
			if err := shown.Save(t.listingFile(f.Host, "shown")); err != nil {
				return err
			}
		}
		t.Shown = true
		return nil
	})
}

// Unread returns the test of whether a change is not the one that was shown. It passes all if the user never looked.
func (t *Task) Unread() (func(held.Change) bool, error) {
	read := map[[2]string]bool{}
	for _, f := range t.Folders {
		fetched, shown, err := t.versions(f.Host)
		if err != nil {
			return nil, err
		}
		for path, e := range shown {
			now, ok := fetched[path]
			read[[2]string{f.Host, path}] = ok && now.Alike(e)
		}
	}
	return func(c held.Change) bool { return t.Shown && !read[[2]string{c.Root, c.Path}] }, nil
}

func (t *Task) versions(folder string) (fetched, shown listing.Listing, err error) {
	fetched, err = loadIfAny(t.listingFile(folder, "fetched"))
	shown, shownErr := loadIfAny(t.listingFile(folder, "shown"))
	return fetched, shown, errors.Join(err, shownErr)
}

func loadIfAny(path string) (listing.Listing, error) {
	l, err := listing.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return listing.Listing{}, nil
	}
	return l, err
}
