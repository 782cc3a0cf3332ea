package restore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Options are the user's choices.
type Options struct {
	// Paths limits the work. The zero value is everything.
	Paths *receipt.Selection
	// During, unless empty, limits Undo to what the sandbox did then.
	During []journal.Span
	// Force also overwrites what someone else has changed.
	Force bool
	// Machine says that the guest's memory and disk go back too, and so must what belongs to it alone.
	Machine bool
	// Since is when the sandbox got its files, if that was not when its receipt began.
	Since time.Time
	// Except, unless nil, picks changes that Apply leaves held.
	Except func(held.Change) bool
}

// A job is a receipt's worth of work for put.
type job struct {
	Options
	receipt *receipt.Receipt
	store   *content.Store
	lock    *os.File
	// into is where its own journals go, and wrote says that they have something to take back.
	into  string
	wrote bool
	// running says that the sandbox ran when the job began, and urgent that it may spend the store's reserve.
	running, urgent bool
	result          Result
}

func begin(r *receipt.Receipt, options Options) (b *job, err error) {
	b = &job{Options: options, receipt: r, store: r.Content(), running: r.Running()}
	b.lock, err = r.Edit()
	return b, err
}

func (b *job) end() {
	_, _ = b.store.Close(), b.lock.Close() // Each journal has synced what it needs.
}

// A planner returns the work in one folder: on the host, and on its held changes.
type planner func(*nofollow.Folder) ([]*target, []*reversal, error)

// run does what plan returns for a shared folder. If that fails as a
// whole, the folder is listed as failed, and the others go on.
func (b *job) run(dir string, record *journal.Record, plan planner) []*target {
	targets, err := b.putIn(dir, record, plan)
	if err != nil {
		b.result.Failed = append(b.result.Failed, Problem{dir, err.Error()})
	}
	b.wrote = b.wrote || slices.ContainsFunc(targets, func(t *target) bool { return t.changed && !isRefusal(t.err) })
	if namer := b.receipt.Namer(); record.Conversation {
		b.result.addConversation(targets)
	} else {
		b.result.add(targets, func(p string) string { return namer(dir, p) })
	}
	return targets
}

// open opens a shared folder, wherever it is now, unless another has taken its place.
func (b *job) open(dir string) (*nofollow.Folder, error) {
	now, known := b.receipt.Place(dir)
	folder, err := nofollow.OpenResolved(now)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder is gone; run this in its new place, or make an empty one here")
	} else if err != nil || known || b.Force {
		return folder, err
	}
	if names, err := folder.Names("."); err != nil || len(names) > 0 && !b.tookOver(dir, folder) {
		_ = folder.Close()
		return nil, errors.New("another folder is in the place of the one that the sandbox had; run this where that is now, or give --force to use this one")
	}
	return folder, nil
}

// tookOver reports whether an earlier undo or apply has worked in this folder.
func (b *job) tookOver(dir string, folder *nofollow.Folder) bool {
	sources, _ := b.receipt.Sources()
	return slices.ContainsFunc(sources[dir], func(s journal.Source) bool {
		h, err := journal.ReadHeader(s.Dir)
		return err == nil && h.Identity != nil && h.Identity.Same(folder.Identity())
	})
}

func (b *job) putIn(dir string, record *journal.Record, plan planner) ([]*target, error) {
	folder, err := b.open(dir)
	if err != nil && !record.Conversation && record.Version > 0 && len(record.Paths) == 0 && b.into != b.receipt.AppliedDir() {
		return nil, nil // Nothing was done to it.
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	targets, holds, err := plan(folder)
	respell(folder, targets)
	targets, holds = b.choose(dir, targets), slices.DeleteFunc(holds, func(v *reversal) bool { return !b.Paths.Has(dir, v.history.Path) })
	if err != nil || len(targets)+len(holds) == 0 {
		return nil, err
	}
	j, err := journal.Open(journal.Dir(b.into, dir), dir, b.store, journal.Options{Now: folder.Path(), Conversation: record.Conversation, EvenIfFull: true, Urgent: b.urgent})
	if err != nil {
		return nil, err
	}
	put(j, record, targets, b.urgent)
	if len(holds) > 0 {
		var more []*target
		more, err = b.rehold(j, dir, holds)
		targets = append(targets, more...)
	}
	var outcomes []journal.Outcome
	for _, t := range targets {
		if t.reversal != nil && t.err == nil {
			o := t.reversal.outcome
			// What the guest goes on to do in a step would count as taken back with it.
			o.Off = slices.DeleteFunc(slices.Clone(o.Off), func(e *journal.Entry) bool { return b.running && e.Open && e.Source.Author == journal.Sandbox })
			outcomes = append(outcomes, o)
		} else if t.reversal != nil && t.changed && !isRefusal(t.err) {
			outcomes = append(outcomes, journal.Outcome{Path: t.reversal.outcome.Path, Held: t.reversal.outcome.Held, Failed: true})
		}
	}
	// With no room to say so, it counts as cut short, and the next run finds nothing left to do.
	if finishErr := errors.Join(j.Finish(outcomes), j.Close()); finishErr != nil && !journal.IsFull(finishErr) {
		err = errors.Join(err, fmt.Errorf("cannot record what was done: %w", finishErr))
	}
	return targets, err
}

func (b *job) rehold(j *journal.Journal, dir string, holds []*reversal) ([]*target, error) {
	root := dir
	if dir == b.receipt.Resolve(b.receipt.Project) {
		root = b.receipt.Project
	}
	store, err := held.Open(b.receipt.Dir, root)
	if err != nil {
		return nil, err
	}
	targets, err := rehold(j, store, holds)
	return targets, errors.Join(err, store.Close())
}

// choose keeps the selected targets, and the folders that they need.
func (b *job) choose(dir string, targets []*target) []*target {
	chosen := map[string]bool{}
	needed := map[string]bool{}
	for _, t := range targets {
		if chosen[t.path] = b.Paths.Has(dir, t.recorded); chosen[t.path] && t.want.Exists {
			for above := path.Dir(t.path); !needed[above]; above = path.Dir(above) {
				needed[above] = true
			}
		}
	}
	return slices.DeleteFunc(targets, func(t *target) bool { return !chosen[t.path] && (!needed[t.path] || !t.want.IsDir()) })
}
