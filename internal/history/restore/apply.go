package restore

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// Apply gives the host the changes that a sandbox held. Undo takes them back.
func Apply(r *receipt.Receipt, options Options) (Result, error) {
	if len(options.During) > 0 {
		return Result{}, errors.New("apply takes all that is held for a path; undo the turns that you do not want, and then apply")
	}
	b, err := begin(r, options)
	if err != nil {
		return Result{}, err
	}
	defer b.end()
	b.into = r.AppliedDir()
	all, err := held.All(r.Dir)
	if err != nil {
		return Result{}, err
	}
	roots, chosen, dirs := map[string]map[string]held.Change{}, map[string][]held.Change{}, map[string]string{}
	for _, c := range all {
		if roots[c.Root] == nil {
			roots[c.Root], dirs[c.Root] = map[string]held.Change{}, r.Resolve(c.Root)
		}
		if !c.Aside && options.Except != nil && options.Except(c) {
			continue
		} else if !c.Aside {
			roots[c.Root][c.Path] = c
		}
		if options.Paths.Has(dirs[c.Root], c.Path) {
			chosen[c.Root] = append(chosen[c.Root], c)
		}
	}
	git, err := b.planGit(chosen)
	if err != nil {
		return Result{}, err
	}
	defer git.close()
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		b.leaveCommitted(git, root, roots[root])
		if err := b.apply(root, roots[root], git); err != nil {
			return b.result, err
		}
	}
	for c, branch := range git.branches { // Its files are not shared.
		b.noteBranch(branch, c.folder.Path(), c.dir)
	}
	return b.result, nil
}

func (b *job) apply(root string, changes map[string]held.Change, git *gitPlan) error {
	dir := b.receipt.Resolve(root)
	record, err := b.receipt.Record(b.store, root)
	if err != nil {
		return err
	}
	guest := map[string]journal.Version{}
	var aside []held.Change
	targets := b.run(dir, record, func(*nofollow.Folder) (targets []*target, _ []*reversal, _ error) {
		for _, c := range changes {
			v := git.verdicts[path.Join(root, c.Path)]
			if v.aside || v.rebase != nil {
				aside = append(aside, c)
				continue
			}
			want, err := c.Version()
			if errors.Is(err, fs.ErrNotExist) {
				continue // The running sandbox has just replaced it, and the new version waits.
			} else if err != nil {
				return nil, nil, err
			}
			guest[c.Path] = want
			t := &target{path: c.Path, want: want, held: true, err: v.refusal, listAs: v.listAs, decide: func(now journal.Version) (journal.Version, error) {
				return b.take(c, want, now, record.Paths[c.Path])
			}}
			if targets = append(targets, t); v.force {
				t.decide = unlessMoved(v.seen, want)
			}
		}
		return append(targets, git.targets[root]...), nil, nil
	})
	if b.receipt.Review {
		b.noteRunnable(dir, targets)
	}
	// The guest goes on from its own version, so that is the base of its next change.
	bases := map[string]held.Stamp{}
	for _, t := range targets {
		if _, isHeld := guest[t.recorded]; isHeld && t.err == nil {
			bases[t.recorded] = held.Keep(b.store, guest[t.recorded])
			if base := bases[t.recorded]; base.Sum.IsZero() && t.left.IsFile() && t.want.Body == guest[t.recorded].Body {
				bases[t.recorded] = held.StampOf(t.left)
			}
		}
	}
	if err := b.store.Sync(); err != nil {
		return err
	}
	for name, base := range bases {
		// If we are killed before this, the next run finds nothing to do and settles it then.
		if err := held.Settle(b.receipt.Dir, changes[name], base); err != nil {
			return err
		}
	}
	// Until its refs have arrived, the next run needs all of a repository's changes.
	if slices.ContainsFunc(git.targets[root], func(t *target) bool { return t.err != nil || !t.changed }) {
		return nil
	}
	for _, c := range aside {
		v := git.verdicts[path.Join(root, c.Path)]
		if v.rebase != nil {
			err = held.Rebase(b.receipt.Dir, c, *v.rebase)
		}
		if v.aside && err == nil {
			err = held.SetAside(b.receipt.Dir, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take returns what now becomes when a held change is applied. want is the guest's version, and h may be nil.
func (b *job) take(c held.Change, want, now journal.Version, h *journal.History) (journal.Version, error) {
	if now.Exists && want.Mode.Type() == now.Mode.Type() {
		want.Attrs = now.Attrs
	}
	if b.Force || c.Base.Is(b.store, now) || h != nil && c.Base.Is(b.store, beforeCutShort(h, now)) {
		return want, nil
	}
	if want.Same(now) { // Someone else has done the same, and their time may stand.
		return now, nil
	}
	if base := c.Base.Version(b.store); !c.Base.Sum.IsZero() {
		if merged, ok := journal.Merge(base, want, now, receipt.Mergeable(c.Path)); ok {
			return merged, nil
		}
	}
	return now, errEdited
}

// beforeCutShort returns what was there before an apply that was killed, if now is its doing, and otherwise now.
func beforeCutShort(h *journal.History, now journal.Version) journal.Version {
	for _, e := range slices.Backward(h.Entries) {
		if e.Held != nil {
			continue
		} else if e.Source.Author != journal.Apply || e.Finished || !e.Explains(now) {
			break
		}
		now = e.Before
	}
	return now
}

// noteRunnable points out hooks and the like, which are easy to miss among a review's many changes.
func (b *job) noteRunnable(dir string, targets []*target) {
	now, _ := b.receipt.Place(dir)
	rules, err := pathrule.New(now, pathrule.Config{})
	name := b.receipt.Namer()
	for _, t := range targets {
		if err == nil && t.changed && t.err == nil && t.want.Exists && !t.want.IsDir() && rules.Of(t.path, pathrule.KindOf(t.want.Mode)) == pathrule.Held {
			b.result.Runnable = append(b.result.Runnable, name(dir, t.path))
		}
	}
}
