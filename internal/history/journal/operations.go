package journal

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Each operation saves what op is about to destroy, runs op, and returns its
// error. If saving fails, op does not run, and the error wraps the errno.

// Edit covers an op that makes one change to the content of a file that exists.
func (j *Journal) Edit(path string, e Edit, op func() error) error {
	return j.run(op, func(p *plan) error {
		p.edit = &e
		return p.addFile(j.speller.Spell(path), overwritten)
	})
}

// Write covers an op that changes a file's content in any way, or creates it.
func (j *Journal) Write(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.addFile(j.speller.Spell(path), overwritten) })
}

// SetAttr covers an op that changes only a mode, a time or attributes.
func (j *Journal) SetAttr(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.addFile(j.speller.Spell(path), retimed) })
}

// Create covers an op that makes something at path, and fails if something is there.
func (j *Journal) Create(path string, op func() error) error {
	return j.run(op, func(p *plan) error {
		return p.addNew(path)
	})
}

// Fill is Create for a regular file that op gives that content.
func (j *Journal) Fill(path string, data []byte, op func() error) error {
	return j.run(op, func(p *plan) error {
		p.edit = &Edit{Data: data}
		return p.addNew(path)
	})
}

// Remove covers an op that removes a file or an empty folder.
func (j *Journal) Remove(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.add(j.speller.Spell(path), removed) })
}

// Discard is Remove that keeps no content, and so frees its space.
func (j *Journal) Discard(path string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.add(j.speller.Spell(path), none) })
}

// Link covers an op that gives the file at from the further name to.
func (j *Journal) Link(from, to string, op func() error) error {
	return j.run(op, func(p *plan) error { return p.addPair(j.speller.Spell(from), none, j.speller.Spell(to), none) })
}

// Rename covers an op that moves a file or a folder. A folder's files, and a large one, are
// not read: they are known by their inodes, and saved if they are ever changed.
func (j *Journal) Rename(from, to string, op func() error) error {
	return j.rename(from, to, moved, op)
}

// Move is Rename that reads no file, however small.
func (j *Journal) Move(from, to string, op func() error) error { return j.rename(from, to, none, op) }

func (j *Journal) rename(from, to string, r risk, op func() error) error {
	return j.run(op, func(p *plan) error {
		from, listed := j.speller.Spell(from), j.speller.Spell(to)
		asked := path.Join(path.Dir(listed), path.Base(to))
		if err := p.addMove(from, listed, r); err != nil || asked == listed {
			return err
		}
		// File systems differ in which of the two spellings they keep.
		p.unsure = true
		return p.addMove(from, asked, r)
	})
}

// Careless runs do, whose operations go on even if the disk has no room to record them. It reports whether one did.
func (j *Journal) Careless(do func() error) (lost bool, err error) {
	j.careless, j.lost = true, false
	err = do()
	j.careless = false
	return j.lost, err
}

// IsFull reports whether an error is for want of space.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (j *Journal) run(op func() error, prepare func(*plan) error) error {
	return j.locked(func() error {
		p := plan{j: j, steps: map[string]*step{}}
		err := prepare(&p)
		if err == nil {
			err = p.begin()
		}
		if err != nil && (!j.careless || !IsFull(err)) {
			p.settle(false, false)
			return fmt.Errorf("save for undo: %w", err)
		}
		j.lost = j.lost || err != nil
		err = op()
		p.settle(true, err == nil)
		return err
	})
}

// A plan is the paths that one operation may change.
type plan struct {
	j     *Journal
	steps map[string]*step
	// subject is the path that the operation is first about, and risk is to that.
	subject string
	risk    risk
	edit    *Edit
	creates bool
	// unsure says that some of the paths may be other spellings of the rest.
	unsure bool
	// unsafe says that it takes an unread file to a path that has no synced step.
	unsafe bool
	// owing are the steps that it adds to the reserve.
	owing []*step
}

// lstat describes name, which is not there unless it is listed so.
func (p *plan) lstat(name string) (nofollow.Info, error) {
	if p.unsure && p.j.speller.Spell(name) != name {
		return nofollow.Info{}, nil
	}
	return p.j.folder.Lstat(name)
}

// addMove adds all that a rename of from to to may change.
func (p *plan) addMove(from, to string, r risk) error {
	if err := p.addPair(from, r, to, replaced); err != nil || !p.steps[from].left.IsDir() {
		return err
	}
	return p.j.folder.Walk(from, func(name string, _ nofollow.Info, err error) error {
		if err != nil || name == from {
			return err
		}
		return p.addPair(name, none, to+strings.TrimPrefix(name, from), none)
	})
}

// addPair adds a path, and another that its file is to get.
func (p *plan) addPair(from string, fromRisk risk, to string, toRisk risk) error {
	if err := p.add(from, fromRisk); err != nil || from == to {
		return err
	}
	if s := p.j.open[to]; p.steps[from].holdsUnread() {
		// After a power cut, the file is only looked for at paths that have a step.
		p.unsafe = p.unsafe || s == nil || s.number >= p.j.synced
		// Steps are read in the order in which they began. In an older one, the file would pass for what it was then.
		p.j.cut(to)
	}
	return p.add(to, toRisk)
}

// add records what is at name.
func (p *plan) add(name string, r risk) error {
	if err := p.addParent(name); err != nil {
		return err
	}
	info, err := p.lstat(name)
	if err != nil {
		return err
	}
	return p.addAs(name, info, r)
}

// addNew is add for a path where nothing is expected, whose last name then has no other spelling.
func (p *plan) addNew(name string) error {
	p.creates = true
	spelled := path.Join(p.j.speller.Spell(path.Dir(name)), path.Base(name))
	if info, err := p.lstat(spelled); err != nil || info.Exists || !nofollow.Valid(name) {
		return p.add(p.j.speller.Spell(name), none)
	} else if err := p.addParent(spelled); err != nil {
		return err
	}
	return p.addAs(spelled, nofollow.Info{}, none)
}

func (p *plan) addAs(name string, info nofollow.Info, r risk) error {
	s, err := p.j.stepFor(name, info, r)
	if err != nil {
		return err
	}
	if s.left, p.steps[name] = info, s; p.subject == "" || s.precious && s.ahead && r > p.risk {
		p.subject, p.risk = name, r
	}
	if (r >= replaced || p.edit != nil && p.edit.Resize) && p.j.owe(s) {
		p.owing = append(p.owing, s)
	}
	return nil
}

// addParent records the time of name's folder, which the operation or its undoing may change.
func (p *plan) addParent(name string) error {
	parent := path.Dir(name)
	if p.j.open[parent] != nil {
		return nil
	}
	info, err := p.lstat(parent)
	if err == nil && info.IsDir() {
		_, err = p.j.stepFor(parent, info, none)
	}
	return err
}

// addFile is add for a change to the file itself, which all of its names see.
func (p *plan) addFile(name string, r risk) error {
	if err := p.add(name, r); err != nil {
		return err
	}
	info := p.steps[name].left
	if info.Links == 1 || !info.Exists || info.IsDir() {
		return nil
	}
	p.j.noteName(name, info)
	for _, other := range p.j.namesOf(info) {
		if other == name {
			continue
		}
		if err := p.add(other, r); err != nil {
			return err
		}
	}
	return nil
}

// begin makes the operation safe, and writes down that the paths are about to be in an unknown state.
func (p *plan) begin() error {
	j, unsafe, first := p.j, p.unsafe, false
	for _, s := range p.steps {
		unsafe, first = unsafe || j.unsafe(s), first || s.precious && s.ahead
	}
	if first {
		j.burst.note()
	}
	if unsafe {
		p.saveAhead()
	}
	if err := j.lease(); err != nil {
		return err
	}
	if !j.keepReserve() && len(p.owing) > 0 {
		for _, s := range p.owing {
			s.file.owed = false
			j.charge(s, -s.left.DiskSize-entrySize)
		}
		return syscall.ENOSPC
	}
	if unsafe {
		if err := j.syncSteps(); err != nil {
			return err
		}
		j.burst.last = time.Now()
	}
	started := nofollow.Info{ModTime: time.Now()}
	for _, s := range p.steps {
		s.ahead = false
		if err := j.setSlot(s, slotBusy, started); err != nil {
			return err
		}
	}
	return nil
}

// remembered is the number of open steps above which those of vanished temporary files are dropped.
const remembered = 1 << 16

// settle notes what the operation left. Where it cannot, the step stays cut
// off, as after a crash, and the path's next change starts a new one.
func (p *plan) settle(ran, succeeded bool) {
	j := p.j
	for name := range p.steps {
		j.speller.Note(name, false)
	}
	gone, seen := map[nofollow.ID]bool{}, map[nofollow.ID]bool{}
	for name, s := range p.steps {
		info, err := p.lstat(name)
		j.speller.Note(name, info.Exists)
		if s.left.Exists && info.ID != s.left.ID && (s.left.Links == 1 || s.left.IsDir()) {
			gone[s.left.ID] = true
		}
		if s.replaced = s.replaced || info.ID != s.left.ID; !info.Exists {
			s.file = nil
		} else if !seen[info.ID] {
			seen[info.ID], s.file = true, p.follow(s, info, ran, succeeded)
		} else {
			s.file = j.files[info.ID]
		}
		if info.IsFile() {
			info.Size = s.file.size
		}
		if s.left = info; err == nil {
			err = j.setSlot(s, s.state(), info)
		}
		if err != nil || !s.existed && !info.Exists && len(j.open) > remembered {
			delete(j.open, name)
		}
		if info.Links > 1 && !info.IsDir() {
			j.noteName(name, info)
			if n := len(j.linked) - 1; n >= 0 && j.linked[n].info.ID == info.ID && !succeeded {
				j.giveBack(j.linked[n].step) // The file was not removed after all.
				delete(j.open, name)
				delete(j.files, info.ID)
			}
		}
	}
	for id := range gone {
		if !seen[id] {
			delete(j.files, id)
		}
	}
}

// follow returns what is known of the file that the operation has left at a step's path.
func (p *plan) follow(s *step, info nofollow.Info, ran, succeeded bool) *file {
	f, same := p.j.files[info.ID], s.left.Exists && s.left.ID == info.ID
	writes := ran && (p.creates && !same || p.risk == overwritten && (p.edit == nil || !succeeded && !f.moved(info)))
	switch {
	case writes && p.creates && p.edit != nil && succeeded && info.IsFile():
		f = &file{}
		f.know(content.Empty)
		info.Size = f.apply(*p.edit, &p.j.spool) // as below
	case writes || !same && !f.moved(info) || f == nil:
		found := same && f != nil && f.found
		if f = newFile(info); writes && f.state == unread && info.IsFile() {
			f.unlog()
		}
		f.found = found
	case p.edit != nil && !p.creates && succeeded:
		// If the size is another, someone else has written meanwhile, and the next operation sees that.
		info.Size = f.apply(*p.edit, &p.j.spool)
	case info.Size != f.size && !info.IsDir():
		info.Size = f.size // likewise
	}
	f.see(info)
	p.j.files[info.ID] = f
	return f
}
