// Package restore changes the host's files on the user's behalf: it undoes what a
// sandbox did, in whole or by turn, applies what it held, rewinds, and takes an undo back.
//
// All are one job, that of merging some changes into a folder, under the same promises.
// Others' edits stay, and a path where they conflict is left alone. Every write is
// journalled, so it can be taken back. A file is replaced in one step, and a run that
// was killed is finished by the next. The folder is the guest's work, so no symlink
// in it is followed and nothing in it is run.
package restore

import (
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A target is what one path is to become.
type target struct {
	path string
	// want is at first what it becomes if nobody else has touched it, and then what decide says.
	want   journal.Version
	decide func(now journal.Version) (journal.Version, error)
	// reversal is nil for a change that is applied.
	reversal *reversal

	// recorded is path as the receipt spells it. shadowed says that path now leads to another target's file.
	recorded string
	shadowed bool
	// held says that the path is a sandbox's word, and not a journal's. inStore says that it is changed there.
	held, inStore bool

	// listAs is a path that stands for this and others in a list of what was kept. quiet keeps it out of that.
	listAs string
	quiet  bool
	// unforced says that Force would change nothing for it.
	unforced bool

	// now is what was found there, and left what is there at the end.
	now  journal.Version
	left nofollow.Info
	// expendable says that now holds nothing that is only the user's, and unsaved that the record lacks its content.
	expendable, unsaved bool
	// changed says that there was something to do, and err why it was not done. shortfall is why a part was not.
	changed, lost  bool
	err, shortfall error
}

// ownerAll is what the owner needs of a folder to work in it.
const ownerAll = 0o700

// A putter makes the targets of one folder what they are to be.
type putter struct {
	j      *journal.Journal
	folder *nofollow.Folder
	record *journal.Record
	byPath map[string]*target
	// modes holds the folders that were looked at, and the final mode of each that is opened up for now.
	modes map[string]fs.FileMode
	// twins holds a restored name of each file that had several.
	twins map[nofollow.ID]*target
	// doubtful holds, by inode, the paths whose last change may be unrecorded.
	doubtful map[uint64][]*journal.Entry
	// cramped says that the disk lacks the room for what is to be made.
	cramped bool
	// urgent says that it is an undo, which has to work there too.
	urgent bool
}

// put works through targets, and leaves the outcome in each.
func put(j *journal.Journal, record *journal.Record, targets []*target, urgent bool) {
	p := putter{j: j, folder: j.Folder(), record: record, urgent: urgent, byPath: map[string]*target{}, modes: map[string]fs.FileMode{}, twins: map[nofollow.ID]*target{}}
	slices.SortFunc(targets, func(a, b *target) int { return comparePaths(a.path, b.path) })
	for _, t := range targets {
		if p.byPath[t.path] = t; t.want.IsFile() && t.want.Links > 1 {
			p.twins[t.want.ID] = nil
		}
	}
	each(slices.All(targets), p.examine)
	// A conversation may be a database in several files, which only make sense together.
	if record.Conversation && slices.ContainsFunc(targets, func(t *target) bool { return t.err != nil || t.reversal != nil && t.reversal.stopped }) {
		each(slices.All(targets), func(*target) error { return errEdited })
	}
	moves := p.findCarriers(targets)
	p.prepare(targets, moves)
	p.makeRoom(targets, moves)
	each(slices.All(targets), p.sparing(func(t *target) error { return p.moveBack(t, moves[t]) }))
	each(slices.Backward(targets), p.sparing(p.clear))
	each(slices.All(targets), p.sparing(p.make))
	p.retry(targets)
	each(slices.Backward(targets), p.sparing(p.finishFolder))
	each(slices.All(targets), func(t *target) (err error) {
		t.left, err = p.folder.Lstat(t.path)
		return err
	})
	for _, dir := range slices.Backward(slices.SortedFunc(maps.Keys(p.modes), comparePaths)) {
		if mode := p.modes[dir]; mode != 0 {
			_, _ = j.Careless(func() error { return p.chmod(dir, mode) })
		}
	}
}

// each takes the targets that nothing has gone wrong with one step further.
func each(targets iter.Seq2[int, *target], step func(*target) error) {
	for _, t := range targets {
		if t.err == nil {
			t.err = step(t)
		}
	}
}

// comparePaths puts each folder before what is in it.
func comparePaths(a, b string) int {
	switch {
	case a == b:
		return 0
	case a == "." || b != "." && a < b:
		return -1
	}
	return 1
}

// examine decides whether t needs changing, and may be changed.
func (p *putter) examine(t *target) error {
	p.openUp(path.Dir(t.path))
	if err := p.refuseShortName(t); err != nil {
		return err
	}
	found, err := p.look(t.path)
	if err != nil {
		return err
	}
	if !t.shadowed {
		t.now = found
	}
	want, err := t.decide(t.now)
	if t.shadowed && t.held { // A held change may have that for its base, whatever the spelling.
		if whole, refused := t.decide(found); refused == nil && whole.Body == t.want.Body {
			want, err = t.want, nil
		}
	}
	if err != nil {
		return err
	}
	if t.want, t.changed = want, differs(want, t.now); !t.changed {
		p.noteTwin(t)
	}
	return nil
}

// look returns what is at a path, with the mode that it has when it is not opened up.
func (p *putter) look(name string) (journal.Version, error) {
	info, err := p.folder.Lstat(name)
	if mode := p.modes[name]; mode != 0 {
		info.Mode = mode
	}
	for above := name; err == nil && !info.Exists && info.Changed.IsZero() && above != "."; {
		above = path.Dir(above) // which tells whether it can have been removed lately
		folder, _ := p.folder.Lstat(above)
		info.Changed = folder.Changed
	}
	v := journal.Live(p.folder, name, info)
	if info.IsFile() || info.IsDir() {
		if attrs, err := p.folder.Attrs(name); err == nil && attrs == nil {
			v.Attrs = nofollow.Attrs{}
		} else {
			v.Attrs = attrs
		}
	}
	return v, err
}

// differs leaves out a folder's time, which is put right in silence.
func differs(want, now journal.Version) bool {
	return !want.Info.Same(now.Info) || !want.Same(now) || attrsDiffer(want, now)
}

func attrsDiffer(want, now journal.Version) bool {
	return want.Attrs != nil && !maps.EqualFunc(want.Attrs, now.Attrs, bytes.Equal)
}

// openUp lets the owner work in dir and the folders above, until put ends.
func (p *putter) openUp(dir string) {
	if _, seen := p.modes[dir]; seen {
		return
	}
	if dir != "." {
		p.openUp(path.Dir(dir))
	}
	p.modes[dir] = 0
	if info, _ := p.folder.Lstat(dir); info.IsDir() && info.Mode&ownerAll != ownerAll && p.chmod(dir, info.Mode|ownerAll) == nil {
		p.modes[dir] = info.Mode
	}
}

// clear removes what a rename could not replace.
func (p *putter) clear(t *target) error {
	if t.changed && p.editedMeanwhile(t) {
		return errEdited
	}
	if t.changed && p.discards(t) {
		err := p.j.Discard(t.path, func() error { return p.folder.Remove(t.path, false) })
		t.now, t.lost = journal.Version{}, err == nil
		return err
	}
	if !t.changed || !t.now.Exists || t.want.Exists && t.want.IsDir() == t.now.IsDir() {
		return nil
	}
	if t.now.IsDir() {
		_ = p.folder.Remove(path.Join(t.path, partial), false)
	}
	err := p.remove(t.path, t.now.IsDir())
	if errors.Is(err, fs.ErrExist) {
		return errNotEmpty
	} else if err == nil {
		t.now = journal.Version{}
		delete(p.modes, t.path)
	}
	return err
}

// editedMeanwhile reports whether a file has been saved since it was examined, which in a large job is seconds ago.
// One with several names may have been put right through another.
func (p *putter) editedMeanwhile(t *target) bool {
	if !t.now.IsFile() || t.now.Links > 1 {
		return false
	}
	info, err := p.folder.Lstat(t.path)
	return err == nil && info.Exists && !info.Same(t.now.Info)
}

// finishFolder sets a folder's mode and time, now that its entries are final.
func (p *putter) finishFolder(t *target) error {
	if !t.want.IsDir() {
		return nil
	}
	now, err := p.folder.Lstat(t.path)
	if err != nil || !now.IsDir() {
		return err
	}
	if !now.ModTime.Equal(t.want.ModTime) {
		// Only its owner may, and it is no loss for anyone else.
		_ = p.j.SetAttr(t.path, func() error { return p.folder.SetModTime(t.path, t.want.ModTime) })
	}
	if t.changed && attrsDiffer(t.want, t.now) {
		t.shortfall = p.j.SetAttr(t.path, func() error { return p.folder.SetAttrs(t.path, t.want.Attrs) })
		now, _ = p.folder.Lstat(t.path)
	}
	if p.modes[t.path] = 0; t.want.Mode&ownerAll != ownerAll {
		p.modes[t.path] = t.want.Mode // It is closed last, since there may be more to do in it.
		return nil
	}
	if now.Mode == t.want.Mode {
		return nil
	}
	return p.chmod(t.path, t.want.Mode)
}

func (p *putter) chmod(name string, mode fs.FileMode) error {
	return p.j.SetAttr(name, func() error { return p.folder.Chmod(name, mode) })
}

func (p *putter) remove(name string, dir bool) error {
	return p.j.Remove(name, func() error { return p.folder.Remove(name, dir) })
}
