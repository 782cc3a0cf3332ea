package restore

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Undo takes back what a sandbox changed on the host, and what was applied from it.
func Undo(r *receipt.Receipt, options Options) (Result, error) {
	lock, err := r.Edit()
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	journals, err := r.Journals()
	if err != nil {
		return Result{}, err
	}
	earlier, next, err := undos(r)
	if err != nil {
		return Result{}, err
	}
	b := job{Options: options, receipt: r, into: next, earlier: earlier}
	b.reverse(journals)
	if len(b.result.Done)+len(b.result.Failed) == 0 {
		err = os.RemoveAll(next) // Redo is to find the last undo that did something.
	}
	return b.result, err
}

// ErrNoUndo means that there is no undo to take back.
var ErrNoUndo = errors.New("no undo to take back")

// Redo takes back the last undo that has not been taken back.
func Redo(r *receipt.Receipt, options Options) (Result, error) {
	lock, err := r.Edit()
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	earlier, _, err := undos(r)
	if err != nil {
		return Result{}, err
	}
	if len(earlier) == 0 {
		return Result{}, fmt.Errorf("receipt %s has %w", r.ID, ErrNoUndo)
	}
	last := earlier[len(earlier)-1]
	journals, err := journal.Find(last)
	if err != nil {
		return Result{}, err
	}
	into := filepath.Join(last, "redo")
	b := job{Options: options, receipt: r, into: into, earlier: []string{into}}
	b.reverse(journals)
	if options.Paths == nil && len(b.result.Kept)+len(b.result.Failed) == 0 {
		err = os.Rename(last, last+redone)
	}
	return b.result, err
}

// redone ends the name of an undo that was taken back.
const redone = ".redone"

// undos returns the folders of the undos that stand, oldest first, and the folder for the next.
func undos(r *receipt.Receipt) (standing []string, next string, err error) {
	parent := filepath.Join(r.Dir, "undone")
	for n := 1; ; n++ {
		dir := filepath.Join(parent, strconv.Itoa(n))
		if _, err := os.Stat(dir); err == nil {
			standing = append(standing, dir)
		} else if _, err := os.Stat(dir + redone); errors.Is(err, fs.ErrNotExist) {
			return standing, dir, nil
		} else if err != nil {
			return nil, "", err
		}
	}
}

// reverse takes back all that the journals of each folder record.
func (b *job) reverse(journals map[string][]string) {
	for _, dir := range slices.Sorted(maps.Keys(journals)) {
		b.run(dir, func(folder *nofollow.Folder) ([]*target, error) {
			changes, err := journal.Changes(0, journals[dir]...)
			return reversal(folder, changes, b.Force), err
		})
	}
}

// Rollback takes the folder of a journal that is open, and stored in dir, back
// to a mark. Nothing else may be writing through it. The rollback is journalled
// there too, so a later Undo or Rollback goes on from it.
func Rollback(j *journal.Journal, dir string, to journal.Mark) (result Result, err error) {
	changes, err := journal.Changes(to, dir)
	if err != nil {
		return result, err
	}
	if _, err := j.Mark(); err != nil {
		return result, err
	}
	targets := reversal(j.Folder(), changes, false)
	respell(j.Folder(), targets)
	put(j, targets)
	result.add(targets, func(p string) string { return p })
	return result, nil
}

// reversal returns the targets that take changes back.
func reversal(folder *nofollow.Folder, changes []journal.Change, force bool) []*target {
	repositories := findRepositories(folder, changes)
	var targets []*target
	for _, c := range changes {
		t := &target{path: c.Path, want: c.Before, expected: c.Explains}
		if first := c.First(); force && (!first.IsFile() || first.Saved != "") {
			t.want = first
		} else if force && c.Before.IsFile() && c.Before.Saved == "" {
			if now, _ := folder.Lstat(c.Path); !c.Explains(now) && !c.Before.Same(now) {
				t.err = errNoCopy
			}
		}
		if !force {
			repositories.adjust(t, c)
		}
		if c.CutOff.IsZero() && t.want.Saved == "" && t.want.Same(c.Left) {
			// Nothing but a folder's time is at stake, so another's change is no conflict.
			if now, _ := folder.Lstat(c.Path); !t.want.Same(now) {
				continue
			}
		}
		targets = append(targets, t)
	}
	return targets
}

// CanRedo reports whether there is an undo to take back.
func CanRedo(r *receipt.Receipt) bool {
	standing, _, _ := undos(r)
	return len(standing) > 0
}
