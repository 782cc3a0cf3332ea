package journal

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// risk is what an operation may do to the content at a path.
type risk int

const (
	none        risk = iota
	retimed          // nothing, but its time changes, by which an unread file is known
	moved            // it goes to another name
	overwritten      // it changes in place
	replaced         // another file takes its name
	removed
)

const (
	// small is the size up to which a file is read rather than linked or followed to another name.
	small = 256 << 10
	// huge is the size above which a file is read only if that is the only way to save it.
	huge = 256 << 20
)

// needs reports whether a file's content has to be saved first.
func (r risk) needs(info nofollow.Info) bool {
	return info.IsFile() && (r > moved || r == moved && info.Size <= small)
}

// state is that of the step's slot, between operations.
func (s *step) state() uint64 {
	switch {
	case !s.left.Exists:
		return slotAbsent
	case s.file.state != unread:
		return slotWritten
	}
	return slotPresent
}

func (s *step) holdsUnread() bool { return s.left.IsFile() && s.file.state == unread }

// covers reports whether the step can take one more operation. An unread file is followed from step
// to step by its size and time, so a step either changes its time, or moves it, and does nothing else.
func (s *step) covers(now nofollow.Info, r risk) bool {
	if s.unread {
		return !r.needs(now) && (s.ahead || r == retimed && !s.replaced)
	}
	return !s.holdsUnread() || !r.needs(now) && r != retimed
}

// unsafe reports whether a power cut could lose what was there before the step.
func (j *Journal) unsafe(s *step) bool { return s.precious && s.number >= j.synced }

// cut ends a path's step, if it has one, so that its next change starts another.
func (j *Journal) cut(name string) {
	if s := j.open[name]; s != nil && s.left.Exists {
		_ = appendLines(j.notes, note{End: j.end(s, huge)}) // Without it, what the step left is known by its size and time.
	}
	delete(j.open, name)
}

// stepFor returns the step that covers a change to name, where now is.
func (j *Journal) stepFor(name string, now nofollow.Info, r risk) (*step, error) {
	if s := j.open[name]; s != nil {
		ours := !now.Exists && !s.left.Exists || now.ID == s.left.ID && s.file.untouched(now)
		if ours && s.covers(now, r) {
			return s, nil
		}
		j.cut(name)
	}
	s := &step{name: name, number: j.count, existed: now.Exists, ahead: true, mode: now.Mode, left: now}
	if now.Exists {
		if s.file = j.files[now.ID]; !s.file.untouched(now) {
			s.file, s.precious = newFile(now), true
			s.file.found = true
		}
		if err := j.save(s, r); err != nil {
			return nil, err
		}
		s.attrs, s.unread = j.attrsOf(name, now), s.holdsUnread()
	}
	if err := appendLines(j.lines, line{Now(), disk.RawString(name), stateOf(now, s.attrs, s.file.known())}); err != nil {
		if n := len(j.linked) - 1; n >= 0 && j.linked[n].step == s.number {
			j.linked, _ = j.linked[:n], os.Remove(savedPath(j.dir, s.number))
			s.file.state = unread
		}
		return nil, err
	}
	if j.open[name], j.count = s, j.count+1; now.Exists {
		j.files[now.ID] = s.file
	}
	return s, nil
}

// attrsOf is never nil for a file or a folder, since that means that they were not recorded.
func (j *Journal) attrsOf(name string, info nofollow.Info) nofollow.Attrs {
	if !info.IsFile() && !info.IsDir() {
		return nil
	}
	attrs, err := j.folder.Attrs(name)
	if attrs == nil && err == nil {
		attrs = nofollow.Attrs{}
	}
	return attrs
}

// A linked step has its content in savedDir.
type linked struct {
	step int
	path string
	info nofollow.Info
}

// save keeps the content that a new step starts from, if it has to.
func (j *Journal) save(s *step, r risk) error {
	name, f, info := s.name, s.file, s.left
	if !info.IsFile() || !f.known().IsZero() || f.state == unread && !r.needs(info) {
		return nil
	}
	s.precious = true
	// With a second name, the file could still be written.
	link := info.Links == 1 && (r == removed && info.Size > small || r == replaced && info.Size > huge)
	if saved := savedPath(j.dir, s.number); link && j.folder.LinkOut(name, saved) == nil || info.Size > huge && j.clone(name, info, saved) {
		j.linked, j.newlySaved = append(j.linked, linked{s.number, name, info}), true
		if r > moved && (link || info.Links == 1) {
			f.unlog()
		}
		return nil
	}
	if sum := j.asides.take(info); !sum.IsZero() {
		f.know(sum)
		return nil
	}
	return j.put(name, info, f)
}

func (j *Journal) clone(name string, info nofollow.Info, to string) bool {
	from, err := openToRead(j.folder, name, info.Mode)
	if err != nil {
		return false
	}
	defer from.Close()
	return nofollow.Clone(to, from) && disk.Sync(to) == nil
}

// put stores the content that f had when it was last seen at name.
func (j *Journal) put(name string, seen nofollow.Info, f *file) error {
	var from content.Source
	if f.state == spooled {
		base, err := j.store.Open(f.sum, f.stored)
		if err != nil {
			return err
		}
		defer base.Close()
		from = edited{f, base, &j.spool}
	} else {
		live, err := openToRead(j.folder, name, seen.Mode)
		if err != nil {
			return err
		}
		defer live.Close()
		if now, err := nofollow.Stat(live); err != nil || f.state == unlogged && (now.Size != f.size || !now.ModTime.Equal(f.modTime)) {
			return errors.Join(err, ErrUnread)
		}
		from = content.File{File: live}
	}
	sum, err := j.store.Put(from, f.size)
	if err == nil {
		f.know(sum)
	}
	return err
}

// end stores what a step left, unless that is over limit, or out of reach. It is then known by its size and time.
func (j *Journal) end(s *step, limit int64) *end {
	e := &end{Step: s.number, Target: disk.RawString(s.left.Target), Attrs: s.attrs}
	if f := s.file; s.left.IsFile() {
		if f.state != unread && f.known().IsZero() && (f.size > limit || j.put(s.name, s.left, f) != nil) {
			f.state, f.edits = unread, nil
		}
		e.Sum = f.known()
	}
	if s.replaced || s.left.Mode != s.mode {
		if e.Attrs = nil; s.existed && s.left.Exists {
			e.Attrs = j.attrsOf(s.name, s.left)
		}
	}
	return e
}

// giveBack replaces a step's link to a file that still has its name with a copy. With no room for that, the file is all there is.
func (j *Journal) giveBack(step int) {
	saved, partial := savedPath(j.dir, step), filepath.Join(j.dir, savedDir, "partial")
	if info, err := nofollow.Lstat(saved); err != nil || info.Links == 1 {
		return
	}
	_ = os.Remove(partial)
	from, err := OpenSaved(saved)
	if err == nil {
		err = errors.Join(nofollow.CopyOut(partial, from), from.Close(), disk.Sync(partial))
	}
	if j.newlySaved = true; err != nil || os.Rename(partial, saved) != nil {
		_, _ = os.Remove(partial), os.Remove(saved)
	}
}
