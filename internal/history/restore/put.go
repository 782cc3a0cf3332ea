// Package restore changes the host's files on the user's behalf: it undoes
// what a sandbox did, applies what it held, and takes an undo back.
//
// All three are one job, that of making paths what some stored version says,
// under the same promises. A path that someone else has changed is left alone.
// Every write is journalled, so it can be taken back. A file is replaced in one
// step, and a run that was killed is finished by the next. The folder is the
// guest's work, so no symlink in it is followed and nothing in it is run.
package restore

import (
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
	// want has no Saved content when only the mode and time are to be set.
	want journal.Version
	// expected reports whether what is there may be replaced.
	expected func(now nofollow.Info) bool

	// recorded is path as the receipt spells it. shadowed says that path now leads to another target's file.
	recorded string
	shadowed bool
	// held says that the path is a sandbox's word, and not a journal's.
	held bool

	// listAs is a path that stands for this and others in a list of what was kept.
	listAs string

	// now is what was found there, and left what is there at the end.
	now, left nofollow.Info
	// changed says that there was something to do, and err why it was not done.
	changed bool
	err     error
}

// A refusal is why a path was left alone on purpose.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errEdited   refusal = "changed since"
	errNotEmpty refusal = "has other files in it"
	errNoFolder refusal = "something else is in the place of its folder"
	errNoCopy   refusal = "changed since, and only its mode and time were saved"
)

// ownerAll is what the owner needs of a folder to work in it.
const ownerAll = 0o700

// A putter makes the targets of one folder what they are to be.
type putter struct {
	j      *journal.Journal
	folder *nofollow.Folder
	// modes holds the folders that were looked at, and the final mode of each that is opened up for now.
	modes map[string]fs.FileMode
	// twins holds a restored name of each file that had several.
	twins map[nofollow.ID]*target
}

// put works through targets, and leaves the outcome in each.
func put(j *journal.Journal, targets []*target) {
	p := putter{j, j.Folder(), map[string]fs.FileMode{}, map[nofollow.ID]*target{}}
	slices.SortFunc(targets, func(a, b *target) int { return comparePaths(a.path, b.path) })
	for _, t := range targets {
		if t.want.IsFile() && t.want.Links > 1 {
			p.twins[t.want.ID] = nil
		}
	}
	each(slices.All(targets), p.examine)
	each(slices.Backward(targets), p.clear)
	each(slices.All(targets), p.make)
	each(slices.Backward(targets), p.finishFolder)
	each(slices.All(targets), func(t *target) (err error) {
		t.left, err = p.folder.Lstat(t.path)
		return err
	})
	for _, dir := range slices.Backward(slices.SortedFunc(maps.Keys(p.modes), comparePaths)) {
		if mode := p.modes[dir]; mode != 0 {
			_ = p.chmod(dir, mode)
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
func (p *putter) examine(t *target) (err error) {
	p.openUp(path.Dir(t.path))
	if err := p.refuseShortName(t); err != nil {
		return err
	}
	if t.now, err = p.folder.Lstat(t.path); err != nil {
		return err
	}
	if mode := p.modes[t.path]; mode != 0 {
		t.now.Mode = mode
	}
	found := t.now // A held change has it for its base, whatever the spelling.
	if t.shadowed {
		t.now = nofollow.Info{}
	}
	sameContent := t.now.Target == t.want.Target && t.now.Mode.Type() == t.want.Mode.Type() && t.now.Exists == t.want.Exists
	if sameContent && t.want.IsFile() {
		sameContent = t.now.Size == t.want.Size && (t.want.Saved == "" || p.folder.Holds(t.path, t.want.Open))
	}
	switch {
	case sameContent && t.want.Same(t.now):
		p.noteTwin(t)
	case t.expected(t.now) || t.shadowed && t.expected(found):
		if t.changed = true; t.want.IsFile() && t.want.Saved == "" && !sameContent {
			return errNoCopy
		}
	case sameContent && t.now.Mode == t.want.Mode && (!t.want.IsFile() || t.want.Saved != ""):
		// Someone else has done the same, and their time may stand.
	default:
		return errEdited
	}
	return nil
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
		t.now = nofollow.Info{}
		delete(p.modes, t.path)
	}
	return err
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
