package restore

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"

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
	case t.want.IsFile() && t.want.Saved == "":
		return p.j.SetAttr(t.path, func() error { return p.setAttributes(t.path, t.want.Info) })
	case t.want.IsFile() && t.now.IsFile() && t.now.ID == t.want.ID && t.now.Links > 1 && t.want.Links > 1:
		// The guest wrote through all of the file's names, and some may be outside the folder.
		p.noteTwin(t)
		return p.j.Write(t.path, func() error {
			_ = p.folder.Chmod(t.path, t.now.Mode|0o200)
			return p.fill(t.path, os.O_TRUNC, t.want)
		})
	}
	dir := path.Dir(t.path)
	if err := p.refuseShortName(t); err != nil { // of a folder that has just been made
		return err
	}
	if err := cmp.Or(p.needFolder(dir), p.needFree(t)); err != nil {
		return err
	}
	if t.want.IsDir() {
		return p.j.Create(t.path, func() error { return p.mkdir(t.path, t.want.Info) })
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
		_ = p.folder.Remove(temporary, false)
		return err
	}
	p.noteTwin(t)
	return nil
}

// create makes what t wants under another name.
func (p *putter) create(name string, t *target) error {
	if twin := p.twins[t.want.ID]; twin != nil && t.want.IsFile() && twin.want.Same(t.want.Info) && p.folder.Holds(twin.path, t.want.Open) {
		if now, _ := p.folder.Lstat(twin.path); now.ID != t.now.ID && p.j.Link(twin.path, name, func() error { return p.folder.Link(twin.path, name) }) == nil {
			return nil
		}
	}
	return p.j.Create(name, func() error {
		if t.want.IsFile() {
			return p.fill(name, os.O_CREATE|os.O_EXCL, t.want)
		}
		if err := p.folder.Make(name, t.want.Info); err != nil {
			return err
		}
		return p.setAttributes(name, t.want.Info)
	})
}

// noteTwin remembers a finished file, if other targets may be hard links to it.
func (p *putter) noteTwin(t *target) {
	if _, wanted := p.twins[t.want.ID]; wanted && t.want.IsFile() {
		p.twins[t.want.ID] = t
	}
}

func (p *putter) fill(name string, flags int, want journal.Version) error {
	from, err := want.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := p.folder.OpenFile(name, os.O_WRONLY|flags)
	if err != nil {
		return err
	}
	if err := errors.Join(nofollow.Copy(to, from), to.Close()); err != nil {
		return err
	}
	return p.setAttributes(name, want.Info)
}

func (p *putter) setAttributes(name string, want nofollow.Info) error {
	mode := want.Mode
	if p.folder.Chown(name, want.UID, want.GID) != nil {
		mode &^= fs.ModeSetuid | fs.ModeSetgid // They would stand for another owner.
	}
	if !want.IsSymlink() {
		if err := p.folder.Chmod(name, mode); err != nil {
			return err
		}
	}
	return p.folder.SetModTime(name, want.ModTime)
}

// mkdir makes a folder that can be filled. finishFolder gives it its last mode.
func (p *putter) mkdir(name string, want nofollow.Info) error {
	want.Mode |= ownerAll
	if err := p.folder.Make(name, want); err != nil {
		return err
	}
	_ = p.folder.Chown(name, want.UID, want.GID)
	return p.folder.Chmod(name, want.Mode)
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
	}
	return p.j.Create(dir, func() error { return p.folder.Make(dir, nofollow.Info{Exists: true, Mode: fs.ModeDir | 0o777}) })
}
