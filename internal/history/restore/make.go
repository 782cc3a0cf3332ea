package restore

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// partial is the name under which a file is made, before it takes its place.
// It is always the same, so that the next run removes what a killed one left.
const partial = ".jetable-partial"

// make creates or rewrites what is at t.
func (p *putter) make(t *target) error {
	switch {
	case !t.changed || !t.want.Exists || t.want.IsDir() && t.now.IsDir():
		return nil
	case p.editedMeanwhile(t):
		return errEdited
	case t.want.IsFile() && t.now.IsFile() && (t.want.Body == t.now.Body || t.want.ID == t.now.ID && t.want.SameContent(t.now) && t.want.Links == t.now.Links):
		if p.noteTwin(t); !differs(t.want, t.now) {
			return nil
		}
		return p.j.SetAttr(t.path, func() error { return p.setAttributes(t.path, t) })
	case t.want.IsFile() && t.now.IsFile() && t.now.ID == t.want.ID && t.now.Links > 1 && t.want.Links > 1:
		// The guest wrote through all of the file's names, and some may be outside the folder.
		p.noteTwin(t)
		return p.rewrite(t)
	}
	dir := path.Dir(t.path)
	if err := p.refuseShortName(t); err != nil { // of a folder that has just been made
		return err
	}
	if err := cmp.Or(p.needFolder(dir), p.needFree(t)); err != nil {
		return err
	}
	if t.want.IsDir() {
		return p.makeFolder(t)
	}

	temporary := path.Join(dir, partial)
	err := p.create(temporary, t)
	if errors.Is(err, fs.ErrExist) && p.remove(temporary, false) == nil {
		err = p.create(temporary, t)
	}
	if err == nil {
		err = p.j.Rename(temporary, t.path, func() error { return p.folder.Rename(temporary, t.path) })
	}
	if err != nil {
		if p.j.Discard(temporary, func() error { return p.folder.Remove(temporary, false) }) != nil {
			_ = p.folder.Remove(temporary, false)
		}
		if journal.IsFull(err) {
			return p.squeeze(t, err)
		}
		return err
	}
	p.j.Wrote(t.path, t.want)
	p.noteTwin(t)
	return nil
}

// rewrite changes the file at t in place.
func (p *putter) rewrite(t *target) error {
	err := p.j.Write(t.path, func() error {
		_ = p.folder.Chmod(t.path, t.now.Mode|0o200)
		return p.fill(t.path, os.O_TRUNC, t)
	})
	if err == nil {
		p.j.Wrote(t.path, t.want)
	}
	return err
}

// create makes what t wants under another name.
func (p *putter) create(name string, t *target) error {
	if twin := p.twins[t.want.ID]; twin != nil && t.want.IsFile() && twin.want.Info.Same(t.want.Info) && twin.want.Same(t.want) {
		if now, _ := p.folder.Lstat(twin.path); now.ID != t.now.ID && p.j.Link(twin.path, name, func() error { return p.folder.Link(twin.path, name) }) == nil {
			return nil
		}
	}
	return p.j.Create(name, func() error {
		if t.want.IsFile() {
			return p.fill(name, os.O_CREATE|os.O_EXCL, t)
		}
		if err := p.folder.Make(name, t.want.Info); err != nil {
			return err
		}
		return p.setAttributes(name, t)
	})
}

// noteTwin remembers a finished file, if other targets may be hard links to it.
func (p *putter) noteTwin(t *target) {
	if _, wanted := p.twins[t.want.ID]; wanted && t.want.IsFile() {
		p.twins[t.want.ID] = t
	}
}

func (p *putter) fill(name string, flags int, t *target) error {
	from, err := t.want.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := p.folder.OpenFile(name, os.O_WRONLY|flags)
	if err != nil {
		return err
	}
	if err := errors.Join(content.Copy(to, from, t.want.Size), to.Close()); err != nil {
		return err
	}
	return p.setAttributes(name, t)
}

func (p *putter) setAttributes(name string, t *target) error {
	want, mode := t.want, t.want.Mode
	if p.folder.Chown(name, want.UID, want.GID) != nil {
		mode &^= fs.ModeSetuid | fs.ModeSetgid // They would stand for another owner.
	}
	if want.Attrs != nil && want.IsFile() {
		t.shortfall = p.folder.SetAttrs(name, want.Attrs)
	}
	if !want.IsSymlink() {
		if err := p.folder.Chmod(name, mode); err != nil {
			return err
		}
	}
	return p.folder.SetModTime(name, want.ModTime)
}

// makeFolder makes one that can be filled. finishFolder gives it its last mode.
func (p *putter) makeFolder(t *target) error {
	want := t.want.Info
	want.Mode |= ownerAll
	err := p.j.Create(t.path, func() error {
		if err := p.folder.Make(t.path, want); err != nil {
			return err
		}
		_ = p.folder.Chown(t.path, want.UID, want.GID)
		return p.folder.Chmod(t.path, want.Mode)
	})
	if err == nil {
		t.now, err = p.look(t.path)
	}
	return err
}

// needFolder makes dir and those above it, where they are missing.
func (p *putter) needFolder(dir string) error {
	switch info, err := p.folder.Lstat(dir); {
	case err != nil || info.IsDir():
		return err
	case info.Exists || dir == ".":
		return errNoFolder
	}
	if err := p.needFolder(path.Dir(dir)); err != nil {
		return err
	} else if t := p.byPath[dir]; t != nil && t.err == nil && t.want.IsDir() {
		return p.makeFolder(t)
	}
	return p.j.Create(dir, func() error { return p.folder.Make(dir, nofollow.Info{Exists: true, Mode: fs.ModeDir | 0o777}) })
}
