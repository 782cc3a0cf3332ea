package restore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Options are the user's choices.
type Options struct {
	// Paths limits the work. The zero value is everything.
	Paths *receipt.Selection
	// Force also overwrites what someone else has changed.
	Force bool
	// Except, unless nil, picks changes that Apply leaves held.
	Except func(held.Change) bool
}

// A Result says what happened to each path, named as in a receipt.
type Result struct {
	// Done are the paths that were changed.
	Done []string
	// Runnable are those of them that Apply took from a review, and that are held in any sandbox.
	Runnable []string
	// Kept are the paths that were left alone on purpose, and Failed those that could not be changed.
	Kept, Failed []Problem
}

// A Problem is a path that was not changed, and why.
type Problem struct {
	Path, Reason string
}

// add notes the outcome of one folder's targets.
func (r *Result) add(targets []*target, name func(string) string) {
	// A folder that is kept for the sake of a listed path needs no line of its own.
	explained, listed := map[string]bool{}, map[string]bool{}
	for _, t := range targets {
		for dir := t.path; t.err != nil && dir != "."; {
			dir = path.Dir(dir)
			explained[dir] = true
		}
	}
	for _, t := range targets {
		reason, refused := errors.AsType[refusal](t.err)
		switch {
		case t.err == nil && t.changed:
			r.Done = append(r.Done, name(t.path))
		case t.err == nil, reason == errNotEmpty && explained[t.path]:
		case refused:
			if p := cmp.Or(t.listAs, t.path); !listed[p] {
				listed[p] = true
				r.Kept = append(r.Kept, Problem{name(p), string(reason)})
			}
		default:
			r.Failed = append(r.Failed, Problem{name(t.path), cause(t.err)})
		}
	}
}

// cause drops the path from an error, since a Problem has it already.
func cause(err error) string {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // A wrapper's words are to stay.
		return cause(pathErr.Err)
	}
	return err.Error()
}

// A job is a receipt's worth of work for put.
type job struct {
	Options
	receipt *receipt.Receipt
	// into is where its own journals go, and earlier where those of runs that it may have to finish are.
	into    string
	earlier []string
	result  Result
}

// run puts the targets that plan returns for a folder. If that fails as a
// whole, the folder is listed as failed, and the others go on.
func (b *job) run(dir string, plan func(*nofollow.Folder) ([]*target, error)) []*target {
	namer := b.receipt.Namer()
	name := func(p string) string { return namer(dir, p) }
	targets, err := b.putIn(dir, plan)
	if err != nil {
		b.result.Failed = append(b.result.Failed, Problem{dir, err.Error()})
	}
	b.result.add(targets, name)
	return targets
}

func (b *job) putIn(dir string, plan func(*nofollow.Folder) ([]*target, error)) ([]*target, error) {
	folder, err := nofollow.OpenResolved(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder is gone; put it back, or make an empty one there")
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	targets, err := plan(folder)
	respell(folder, targets)
	if targets = b.choose(dir, targets); err != nil || len(targets) == 0 {
		return nil, err
	}
	if err := b.allowUnfinished(dir, targets); err != nil {
		return nil, err
	}
	j, err := journal.Open(journal.Dir(b.into, dir), dir)
	if err != nil {
		return nil, err
	}
	put(j, targets)
	return targets, j.Close()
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

// allowUnfinished lets targets replace what an earlier run made of something that they could have replaced.
func (b *job) allowUnfinished(dir string, targets []*target) error {
	var journals []string
	for _, parent := range b.earlier {
		journals = append(journals, journal.Dir(parent, dir))
	}
	changes, err := journal.Changes(0, journals...)
	if err != nil {
		return fmt.Errorf("read what an earlier run did: %w", err)
	}
	ours := map[string]journal.Change{}
	for _, c := range changes {
		ours[c.Path] = c
	}
	for _, t := range targets {
		if b.Force {
			t.expected = func(nofollow.Info) bool { return true }
		} else if c, ok := ours[t.path]; ok && t.expected(c.Before.Info) {
			expected := t.expected
			t.expected = func(now nofollow.Info) bool { return expected(now) || c.Explains(now) }
		}
	}
	return nil
}
