package remote

import (
	"context"
	"errors"
	"os"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
)

// NoteShown remembers what is about to be shown of a receipt's changes, if they are a server's.
func NoteShown(ctx context.Context, r *receipt.Receipt, paths *receipt.Selection, during ...journal.Span) error {
	if r.On == "" {
		return nil
	}
	t, err := Of(r)
	if err != nil {
		return err
	}
	return t.NoteShown(ctx, paths, during...)
}

const builtOnUndone = "a later turn built on one that you undid; undo that one too, or take both with --force"

// Apply is restore.Apply for any receipt, and also returns the paths of a server's changes that it leaves held.
// All of those wait, so a plain apply is no sign that a hook was read. With takeHeld it takes what was last shown.
func Apply(r *receipt.Receipt, options restore.Options, takeHeld bool) (result restore.Result, left []string, err error) {
	if r.On == "" {
		result, err = restore.Apply(r, options)
		return result, nil, err
	}
	t, err := Of(r)
	if err != nil {
		return result, nil, err
	}
	guarded, err := t.Guarded()
	unread, unreadErr := t.Unread()
	tangled, tangledErr := revived(r)
	if err := errors.Join(err, unreadErr, tangledErr); err != nil {
		return result, nil, err
	}
	if sent, err := os.Stat(t.listingFile(t.Folders[0].Host, "sent")); err == nil {
		options.Since = sent.ModTime()
	}
	asked := map[[2]string]bool{}
	var conflicts []restore.Problem
	options.Except = func(c held.Change) bool {
		if tangled[[2]string{c.Root, c.Path}] && !options.Force {
			if options.Paths.Has(c.Root, c.Path) {
				conflicts = append(conflicts, restore.Problem{Path: r.Namer()(c.Root, c.Path), Reason: builtOnUndone})
			}
			return true
		}
		if !guarded(c) || takeHeld && !unread(c) {
			return false
		}
		asked[[2]string{c.Root, c.Path}] = options.Paths.Has(c.Root, c.Path)
		return true
	}
	if result, err = restore.Apply(r, options); err != nil {
		return result, nil, err
	}
	result.Kept = append(result.Kept, conflicts...)
	waiting, _ := r.HeldChanges()
	for _, c := range waiting {
		if asked[[2]string{c.New.Folder, c.New.Name}] {
			left = append(left, c.Path)
		}
	}
	return result, left, nil
}
