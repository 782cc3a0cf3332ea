package journal

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// Each operation saves what op is about to destroy, runs op, and returns its
// error. If saving fails, op does not run, and the error wraps the errno.

// Write covers an op that changes a file's content in place, or creates it.
func (j *Journal) Write(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.addFile(j.speller.Spell(path), byCopy) })
}

// SetAttr covers an op that changes only a mode or a time.
func (j *Journal) SetAttr(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.addFile(j.speller.Spell(path), notAtAll) })
}

// Create covers an op that makes something at path, and fails if something is there.
func (j *Journal) Create(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.add(j.speller.Spell(path), notAtAll) })
}

// Remove covers an op that removes a file or an empty folder.
func (j *Journal) Remove(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.add(j.speller.Spell(path), byLink) })
}

// Link covers an op that gives the file at from the further name to.
func (j *Journal) Link(from, to string, op func() error) error {
	return j.run(op, func(p *plan) error {
		if err := p.add(j.speller.Spell(from), notAtAll); err != nil {
			return err
		}
		return p.add(j.speller.Spell(to), notAtAll)
	})
}

// Rename covers an op that moves or exchanges files or folders. What moves is
// copied, since it can still be written under its new name.
func (j *Journal) Rename(from, to string, op func() error) error {
	return j.run(op, func(p *plan) error {
		from, listed := j.speller.Spell(from), j.speller.Spell(to)
		asked := path.Join(path.Dir(listed), path.Base(to))
		if err := p.addMove(from, listed); err != nil || asked == listed {
			return err
		}
		// File systems differ in which of the two spellings they keep.
		p.unsure = true
		return p.addMove(from, asked)
	})
}

func (j *Journal) run(op func() error, prepare func(*plan) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.open == nil {
		return fs.ErrClosed
	}
	p := plan{j: j, steps: map[string]*step{}}
	defer p.settle()
	err := prepare(&p)
	if err == nil {
		err = p.begin()
	}
	if err != nil {
		return fmt.Errorf("save for undo: %w", err)
	}
	return op()
}

// A plan is the paths that one operation may change.
type plan struct {
	j     *Journal
	steps map[string]*step
	// unsure says that some of the paths may be other spellings of the rest.
	unsure bool
}

// lstat describes name, which is not there unless it is listed so.
func (p *plan) lstat(name string) (nofollow.Info, error) {
	if p.unsure && p.j.speller.Spell(name) != name {
		return nofollow.Info{}, nil
	}
	return p.j.folder.Lstat(name)
}

// addMove adds all that a rename of from to to may change.
func (p *plan) addMove(from, to string) error {
	if err := p.add(from, byCopy); err != nil {
		return err
	}
	if err := p.add(to, byLink); err != nil {
		return err
	}
	if err := p.addBelow(from, to); err != nil {
		return err
	}
	return p.addBelow(to, from)
}

// add records what is at name, and keeps its content as how says.
func (p *plan) add(name string, how saving) error {
	if err := p.addParent(name); err != nil {
		return err
	}
	info, err := p.lstat(name)
	if err != nil {
		return err
	}
	s, err := p.j.stepFor(name, info)
	if err != nil {
		return err
	}
	s.left, p.steps[name] = info, s
	return p.j.save(s, name, info, how)
}

// addParent records the time of name's folder, which the operation or its undoing may change.
func (p *plan) addParent(name string) error {
	parent := path.Dir(name)
	if p.j.open[parent] != nil {
		return nil
	}
	info, err := p.lstat(parent)
	if err == nil && info.IsDir() {
		_, err = p.j.stepFor(parent, info)
	}
	return err
}

// addFile is add for a change to the file itself, which all of its names see.
func (p *plan) addFile(name string, how saving) error {
	if err := p.add(name, how); err != nil {
		return err
	}
	if info := p.steps[name].left; info.Links > 1 && !info.IsDir() {
		p.j.noteName(name, info)
		return p.addNames(info, how)
	}
	return nil
}

// addNames adds every name that the file has in the folder.
func (p *plan) addNames(file nofollow.Info, how saving) error {
	if _, ok := p.j.borrowed[file.ID]; ok {
		if err := p.j.giveBack(file.ID); err != nil {
			return err
		}
		file.Links--
	}
	for _, name := range p.j.namesOf(file) {
		if err := p.add(name, how); err != nil {
			return err
		}
	}
	return nil
}

// addBelow adds all that is in the folder from, and the paths it will have in to.
func (p *plan) addBelow(from, to string) error {
	if !p.steps[from].left.IsDir() {
		return nil
	}
	return p.j.folder.Walk(from, func(name string, _ nofollow.Info, err error) error {
		if err != nil || name == from {
			return err
		}
		if err := p.add(name, byCopy); err != nil {
			return err
		}
		return p.add(to+strings.TrimPrefix(name, from), byCopy)
	})
}

// begin writes down that the paths are about to be in an unknown state.
func (p *plan) begin() error {
	started := nofollow.Info{ModTime: time.Now()}
	for _, s := range p.steps {
		if err := p.j.setSlot(s, slotBusy, started); err != nil {
			return err
		}
	}
	return nil
}

// remembered is the number of open steps above which those of vanished temporary files are dropped.
const remembered = 1 << 16

// settle notes what the operation left. Where it cannot, the step stays cut
// off, as after a crash, and the path's next change starts a new one.
func (p *plan) settle() {
	j := p.j
	for name := range p.steps {
		j.speller.Note(name, false)
	}
	for name, s := range p.steps {
		info, err := p.lstat(name)
		j.speller.Note(name, info.Exists)
		if err == nil && info.Exists {
			err = j.setSlot(s, slotPresent, info)
		} else if err == nil {
			err = j.setSlot(s, slotAbsent, info)
		}
		s.left = info
		if err != nil || !s.existed && !info.Exists && len(j.open) > remembered {
			delete(j.open, name)
		}
		if info.Links > 1 && !info.IsDir() {
			j.noteName(name, info)
			// The file was not removed after all. If this fails, its next write tries again.
			_ = j.giveBack(info.ID)
		}
	}
}
