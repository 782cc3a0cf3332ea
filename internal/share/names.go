package share

import (
	"bytes"
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

func (f *folder) create(at *spot, req *fsproto.Request, reply *fsproto.Message) error {
	kind := kindOf(req.Mode)
	switch {
	case at.exists():
		f.compare(at, 0) // the guest cannot have heard of it yet
		return unix.EEXIST
	case kind&fs.ModeDevice != 0:
		return unix.EPERM
	case kind == fs.ModeSymlink && (len(req.Data) > fsproto.MaxPath || bytes.IndexByte(req.Data, 0) >= 0):
		return unix.EINVAL
	}
	b := blueprint{kind: kind, perm: permitted(req.Mode)}
	if kind.IsRegular() {
		b.data, b.times = req.Data, req
	} else if kind == fs.ModeSymlink {
		b.target = string(req.Data)
	}
	if err := f.make(at, b); err != nil {
		return err
	}
	if kind.IsRegular() {
		f.origins[at.path] = ""
	}
	reply.Attr, reply.Dir, reply.Flags = f.told(at), f.dirAttr(at), f.room(at)
	if kind == fs.ModeDir {
		if f.watchEmpty(at); f.isVacant(at.path) {
			reply.Flags |= fsproto.Vacant
		}
	}
	return nil
}

// isVacant reports whether the folders that the guest makes below a new one will be empty too.
// They may not be, if the host has deleted one with held or guest-only files in it.
func (f *folder) isVacant(path string) bool {
	return f.keepsInGuest(path) || !f.store.Beneath(path) && !f.server.cfg.Lasting.Beneath(f.guestPath(path))
}

// make puts a new file at a free spot, on the host or in the store.
func (f *folder) make(at *spot, b blueprint) error {
	if err := f.forgetStaleDeletion(at); err != nil {
		return err
	}
	switch {
	case !isChannel(b.kind) && f.takesLive(at, b.kind):
		if b.kind.IsRegular() {
			return f.journal.Fill(at.path, b.data, func() error { return at.make(b) })
		}
		return f.journal.Create(at.path, func() error { return at.make(b) })
	case b.kind == fs.ModeDir && at.onHost && at.hostKind() == fs.ModeDir && f.rule(at.path, b.kind) == pathrule.Live:
		// The folder stayed on the host for the sake of held files in it, and is live again.
		if err := f.journal.SetAttr(at.path, func() error { return at.chmod(b.perm) }); err != nil {
			return err
		}
		return f.commit(held.Edit{Path: at.path})
	}
	data, err := f.store.NewData(func(path string) error { return ownPlace(path).make(b) })
	if err != nil {
		return err
	}
	if err := f.commit(f.holding(at, held.Entry{Data: data, Type: b.kind})); err != nil {
		return err
	}
	if err := f.look(at); err != nil {
		return err
	}
	if len(b.data) > 0 {
		return f.project(at)
	}
	_, err = f.passTwin(at)
	return err
}

// forgetStaleDeletion drops a held deletion of a file that the host no longer has.
func (f *folder) forgetStaleDeletion(at *spot) error {
	if !at.isHeld || !at.entry.Deleted() || f.isBeneathEntry(at) {
		return nil
	}
	if err := f.commit(held.Edit{Path: at.path}); err != nil {
		return err
	}
	return f.look(at)
}

// isBeneathEntry reports whether a spot has a file apart from the store's, which a deletion must cover.
// A tracked hidden one is still there when its stand-in has gone with the index.
func (f *folder) isBeneathEntry(at *spot) bool {
	return at.onHost || at.standIn != nil || at.entry.Base.Present && (at.veiled || at.dir == noDir && f.inHiddenFolder(at.path))
}

// holding returns the edit that puts a version at a spot.
func (f *folder) holding(at *spot, entry held.Entry) held.Edit {
	entry.Base = f.baseOf(at)
	entry.Scratch = isChannel(entry.Type) || f.keepsInGuest(at.path)
	return held.Edit{Path: at.path, Entry: &entry}
}

// vacating returns the edit that leaves the guest seeing nothing at a spot.
func (f *folder) vacating(at *spot) held.Edit {
	if f.isBeneathEntry(at) {
		return held.Edit{Path: at.path, Entry: &held.Entry{Base: f.baseOf(at), Scratch: f.keepsInGuest(at.path) || f.onlyShelters(at)}}
	}
	return held.Edit{Path: at.path}
}

// link joins two live names or two held ones. Across rules, writing through one
// name would get round the rule of the other.
func (f *folder) link(from, to *spot, reply *fsproto.Message) (err error) {
	switch {
	case to.exists():
		return unix.EEXIST
	case from.kind() == fs.ModeDir:
		return unix.EPERM
	case f.isLive(from) != f.takesLive(to, from.kind()), f.keepsInGuest(from.path) != f.keepsInGuest(to.path):
		return unix.EXDEV
	}
	f.compare(from, 0)
	if f.isLive(from) {
		err = f.journal.Link(from.path, to.path, func() error { return from.linkTo(to.place) })
	} else {
		err = f.linkHeld(from, to)
	}
	if err == nil && from.kind().IsRegular() {
		f.origins.link(from.path, to.path)
	}
	f.told(from)
	reply.Attr, reply.ToDir = f.told(to), f.dirAttr(to)
	return err
}

func (f *folder) linkHeld(from, to *spot) error {
	err := f.hold(from, wholeFile)
	if err != nil {
		return err
	}
	entry := from.entry
	entry.Data, err = f.store.NewData(func(path string) error { return f.source(from).linkTo(ownPlace(path)) })
	if err != nil {
		return err
	}
	return f.commit(f.holding(to, entry))
}

func (f *folder) remove(at *spot, req *fsproto.Request, reply *fsproto.Message) error {
	if at.path == "." {
		return unix.EBUSY
	}
	if err := f.checkReplaceable(at, req.Flags&fsproto.FlagDir != 0); err != nil {
		return err
	}
	defer f.toldAll(f.otherNames(at, string(req.Data)))
	if orphans := &f.server.orphans; req.Flags&fsproto.FlagClosed == 0 {
		reply.Handle = orphans.adopt(f, at)
	} else {
		defer orphans.bury(f, at)()
	}
	if err := f.delete(at); err != nil {
		f.server.orphans.release(reply.Handle)
		return err
	}
	delete(f.origins, at.path)
	f.told(at)
	reply.Dir = f.dirAttr(at)
	return nil
}

// checkReplaceable checks that a spot has an empty folder, or else something that is no folder.
func (f *folder) checkReplaceable(at *spot, dir bool) error {
	switch isDir := at.kind() == fs.ModeDir; {
	case dir && !isDir:
		return unix.ENOTDIR
	case !dir && isDir:
		return unix.EISDIR
	case !dir:
		return nil
	}
	hidden, err := f.each(at, func(*spot) error { return unix.ENOTEMPTY })
	if hidden {
		return unix.ENOTEMPTY
	}
	return err
}

// delete takes a file, or a folder that looks empty, out of the view.
func (f *folder) delete(at *spot) error {
	_, ours := f.projected[at.path]
	if at.onHost && (ours || f.isLive(at) || f.rules != nil && f.rules.FreesDeletion(at.path)) {
		err := f.journal.Remove(at.path, func() error { return at.remove(at.hostKind() == fs.ModeDir) })
		switch {
		case err == nil:
			at.onHost = false
			delete(f.projected, at.path)
			delete(f.touched, at.path)
			if !at.isHeld {
				return nil
			}
		case !errors.Is(err, unix.ENOTEMPTY) && !errors.Is(err, unix.EEXIST):
			return err
		}
		// Else the host's folder has files whose deletion is held, and so is its own.
	}
	return f.commit(f.vacating(at))
}

// dirAttr returns the attributes of the folder that holds a spot, or zero, for the guest to take.
func (f *folder) dirAttr(at *spot) (attr fsproto.Attr) {
	dir := spot{}
	dir.path, _ = fsproto.Split(at.path)
	if dir.entry, dir.isHeld = f.store.Get(dir.path); at.dir != noDir {
		dir.onHost = unix.Fstat(at.dir, &dir.host) == nil
	}
	attr, _ = f.attr(&dir)
	// So the guest's own changes to a folder do not come back as notices. A new mode still does, to raise its event.
	if above, name := fsproto.Split(dir.path); dir.path != "." && attr.IsDir() {
		if w := f.watchOf(above); w != nil && w.seen[name].mode == attr.Mode {
			w.seen[name] = stampOf(&attr)
		}
	}
	return attr
}
