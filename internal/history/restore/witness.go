package restore

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A witness tells what anyone but the record's authors has done to a git directory since a moment.
type witness struct {
	folder *nofollow.Folder
	record *journal.Record
	since  journal.Mark
}

func (w witness) entries(name string) []*journal.Entry {
	h := w.record.Paths[name]
	if h == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.Entries), func(e *journal.Entry) bool { return e.Held != nil || e.Time < w.since })
}

// wroteEarlier reports whether they wrote a file that the record's authors have since replaced or packed.
func (w witness) wroteEarlier(name string) bool {
	entries := w.entries(name)
	if len(entries) == 0 || entries[0].Before.IsDir() || entries[0].After.IsDir() {
		return false
	}
	return !journal.Unbroken(entries) || entries[0].Before.IsFile() && entries[0].Before.ModTime.After(w.since.Time())
}

// wroteLast reports whether they wrote the file that is there now.
func (w witness) wroteLast(name string, now nofollow.Info) bool {
	entries := w.entries(name)
	if !now.IsFile() {
		return false
	} else if len(entries) == 0 {
		return now.ModTime.After(w.since.Time()) && !slices.ContainsFunc(w.record.Outages, func(p journal.Period) bool { return p.Has(now.Changed) })
	}
	last, live := entries[len(entries)-1], journal.Live(w.folder, name, now)
	return !last.After.Info.Same(now) && !last.Explains(live) && !entries[0].Before.Matches(live)
}

func (w witness) wrote(name string) bool {
	now, _ := w.folder.Lstat(name)
	return w.wroteEarlier(name) || w.wroteLast(name, now)
}

// used reports whether they have stored objects or moved refs.
func (w witness) used(gitDir string) bool {
	for name := range w.record.Paths {
		if rest, ok := below(gitDir, name); ok && isState(rest) && w.wroteEarlier(name) {
			return true
		}
	}
	foreign := func(name string, now nofollow.Info, _ error) error {
		if rest, _ := below(gitDir, name); isState(rest) && w.wroteLast(name, now) {
			return fs.SkipAll
		}
		return nil
	}
	return slices.ContainsFunc(stateNames, func(part string) bool { return w.folder.Walk(path.Join(gitDir, part), foreign) != nil })
}

// movedHead reports whether they may have switched branches, or committed on the one that is checked out.
func (w witness) movedHead(gitDir string) bool {
	branch, _ := strings.CutPrefix(gitfile.Line(w.folder.FS(gitDir), "HEAD"), "ref: ")
	return w.wrote(path.Join(gitDir, "HEAD")) || w.wrote(path.Join(gitDir, branch)) || w.packed(gitDir)
}

func (w witness) packed(gitDir string) bool {
	return w.wrote(path.Join(gitDir, "packed-refs")) || w.wrote(path.Join(gitDir, "reftable/tables.list"))
}

// repacked reports whether they have packed a ref that a target is about. A loose
// ref that is absent says nothing of its value, so no conflict would show their commit.
func (w witness) repacked(gitDir string, targets []*target) bool {
	if !w.packed(gitDir) {
		return false
	}
	packed, err := gitfile.ReadPackedRefs(w.folder.FS(gitDir), "refs/")
	return err != nil || slices.ContainsFunc(targets, func(t *target) bool {
		rest, ok := below(gitDir, t.path)
		if !ok || t.reversal.work.Empty() {
			return false
		} else if packed[rest] == "" {
			return rest == "packed-refs" || rest == "reftable/tables.list"
		}
		now, _ := w.folder.Lstat(t.path)
		return !now.Exists || t.want.Exists && slices.ContainsFunc(w.entries(t.path), func(e *journal.Entry) bool { return !e.Before.Exists || !e.After.Exists })
	})
}

// below returns name relative to dir, if it is inside it.
func below(dir, name string) (string, bool) {
	if dir == "." {
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}
