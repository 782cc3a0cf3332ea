package restore

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// Apply gives the host the changes that a sandbox held. Undo takes them back.
func Apply(r *receipt.Receipt, options Options) (Result, error) {
	lock, err := r.Edit()
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	waiting, err := held.List(r.Dir)
	if err != nil {
		return Result{}, err
	}
	if options.Except != nil {
		waiting = slices.DeleteFunc(waiting, options.Except)
	}
	roots := map[string]map[string]held.Change{}
	for _, c := range waiting {
		if roots[c.Root] == nil {
			roots[c.Root] = map[string]held.Change{}
		}
		roots[c.Root][c.Path] = c
	}

	b := job{Options: options, receipt: r, into: r.AppliedDir(), earlier: []string{r.AppliedDir()}}
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		targets := b.run(r.Resolve(root), func(*nofollow.Folder) ([]*target, error) { return heldTargets(roots[root]) })
		if r.Review {
			b.noteRunnable(r.Resolve(root), targets)
		}
		for _, t := range targets {
			if t.err != nil {
				continue
			}
			if t.want.IsDir() {
				t.left.Mode = t.want.Mode
			}
			// If we are killed before this, the next run finds nothing to do and settles it then.
			if err := held.Settle(r.Dir, roots[root][t.recorded], receipt.Stamp(t.left)); err != nil {
				return b.result, err
			}
		}
	}
	return b.result, nil
}

// noteRunnable points out hooks and the like, which are easy to miss among a review's many changes.
func (b *job) noteRunnable(dir string, targets []*target) {
	rules, err := pathrule.New(dir, pathrule.Config{})
	name := b.receipt.Namer()
	for _, t := range targets {
		if err == nil && t.changed && t.err == nil && t.want.Exists && !t.want.IsDir() && rules.Of(t.path, pathrule.KindOf(t.want.Mode)) == pathrule.Held {
			b.result.Runnable = append(b.result.Runnable, name(dir, t.path))
		}
	}
}

func heldTargets(changes map[string]held.Change) (targets []*target, err error) {
	for _, c := range changes {
		want, err := receipt.HeldVersion(c)
		if errors.Is(err, fs.ErrNotExist) {
			continue // The running sandbox has just replaced it, and the new version waits.
		} else if err != nil {
			return nil, err
		}
		targets = append(targets, &target{path: c.Path, want: want, held: true, expected: func(now nofollow.Info) bool {
			return c.Base.Matches(receipt.Stamp(now))
		}})
	}
	return targets, nil
}
