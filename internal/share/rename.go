package share

import (
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A rename changes the path, and so perhaps the rule, of everything below it.
// It is one rename on the host when all of that is live before and after.
// Otherwise the files move one at a time, each under its own rules.

func (f *folder) rename(from, to *spot, req *fsproto.Request, reply *fsproto.Message) error {
	if err := f.checkRename(from, to, req.Flags&fsproto.FlagNoReplace != 0); err != nil {
		return err
	}
	if dir, name := fsproto.Split(to.path); name == "index" {
		f.followIndex(dir, false)
		defer f.followIndex(dir, true)
	}
	var files []moved
	whole, err := f.movesWhole(from, to.path, &files)
	if err != nil {
		return err
	}
	whole = whole && f.takesLive(to, from.kind())
	if !whole && from.kind() == fs.ModeDir && respells(from, to) {
		return unix.ENOTEMPTY // by steps, each file would be moved onto itself
	}
	f.compare(from, 0)
	defer f.toldAll(f.otherNames(from, string(req.Data)))
	isDir := from.kind() == fs.ModeDir
	reply.Handle = f.server.orphans.adopt(f, to)
	if !whole {
		err = f.move(from, to)
	} else if err = f.renameLive(from, to); err == nil {
		for _, file := range files {
			f.origins.move(file)
		}
	}
	if err != nil {
		f.server.orphans.release(reply.Handle)
		f.server.watcher.missed() // some of the files may have moved
		return err
	}
	f.moveWatch(from.path, to.path)
	f.told(from)
	reply.Attr, reply.Dir, reply.ToDir = f.told(to), f.dirAttr(from), f.dirAttr(to)
	if isDir && !whole {
		f.server.watcher.later(f.watchOf(to.path), fsproto.Quiet)
	}
	return nil
}

func (f *folder) checkRename(from, to *spot, noReplace bool) error {
	switch {
	case from.path == "." || to.path == "." || to.mark == covered:
		return unix.EBUSY
	case from.path == to.path || strings.HasPrefix(to.path, from.path+"/"):
		return unix.EINVAL
	case !to.exists():
		return f.forgetStaleDeletion(to)
	case respells(from, to):
		return nil
	case noReplace:
		return unix.EEXIST
	}
	return f.checkReplaceable(to, from.kind() == fs.ModeDir)
}

// respells reports whether a rename only gives one of the host's entries another spelling.
func respells(from, to *spot) bool {
	same := from.onHost && to.onHost && !from.isHeld && !to.isHeld && sameFile(&from.host, &to.host)
	return same && (from.host.Nlink == 1 || from.kind() == fs.ModeDir) && sameName(from, to)
}

// movesWhole reports whether the file at a spot and all below it are live, both
// there and at the path to. A hidden file stays where it is, so it is an error.
// It adds the regular ones to files.
func (f *folder) movesWhole(from *spot, to string, files *[]moved) (bool, error) {
	if len(to) > fsproto.MaxPath {
		return false, unix.ENAMETOOLONG
	}
	if from.mark == covered {
		return false, unix.EBUSY
	} else if _, foreign := f.foreignPart(from.path); foreign && from.kind() == fs.ModeDir {
		return false, unix.EPERM
	}
	whole := f.isLive(from) && f.rule(to, from.kind()) == pathrule.Live
	if from.kind().IsRegular() {
		*files = append(*files, moved{from.path, to})
	}
	if from.kind() != fs.ModeDir {
		return whole, nil
	}
	whole = whole && !f.store.Beneath(from.path) && !f.store.Beneath(to) && !f.shelters(from)
	hidden, err := f.each(from, func(child *spot) error {
		childWhole, err := f.movesWhole(child, to+"/"+child.name, files)
		whole = whole && childWhole
		return err
	})
	if hidden {
		return false, errHidden
	}
	return whole, err
}

// shelters reports whether the host's folder at a spot has a file at a guest-only path.
func (f *folder) shelters(at *spot) bool {
	if len(f.GuestOnly) == 0 && !f.Dependencies {
		return false
	}
	l, err := f.openListing(at)
	if err != nil {
		return true
	}
	defer l.close()
	names, err := l.file.Readdirnames(0)
	for _, name := range names {
		if f.keepsInGuest(fsproto.Join(at.path, name)) {
			return true
		}
	}
	return err != nil
}

// onlyShelters reports whether the host's folder at a spot, which looks empty, stays only for what it
// shelters. Its deletion is then nothing to apply, and goes with the sandbox.
func (f *folder) onlyShelters(at *spot) bool {
	if !at.onHost || at.hostKind() != fs.ModeDir || !f.isLive(at) {
		return false
	}
	below := false
	for name := range f.store.Names(at.path) {
		e, _ := f.store.Get(fsproto.Join(at.path, name))
		if below = true; !e.Scratch {
			return false
		}
	}
	return below || f.shelters(at)
}

func (f *folder) renameLive(from, to *spot) error {
	if to.onHost && sameFile(&from.host, &to.host) && !sameName(from, to) {
		return f.delete(from) // the guest takes them for two files, where rename(2) would do nothing
	}
	return f.journal.Rename(from.path, to.path, func() error { return from.renameTo(to.place) })
}

// move is a rename by steps. Whatever is at to may be replaced.
func (f *folder) move(from, to *spot) error {
	kind := from.kind()
	if kind == fs.ModeDir {
		return f.moveDir(from, to)
	}
	err := f.moveFile(from, to)
	if err == nil && kind.IsRegular() {
		f.origins.move(moved{from.path, to.path})
	} else if kind.IsRegular() {
		f.reportRead(f.origins.of(from.path)) // its content may be at either path now
	}
	return err
}

func (f *folder) moveFile(from, to *spot) error {
	kind := from.kind()
	switch live := f.takesLive(to, kind); {
	case live && f.isLive(from):
		return f.renameLive(from, to)
	case live && !isChannel(kind) && kind&fs.ModeDevice == 0:
		if err := f.install(to, func(temp place) error { return f.source(from).copyTo(temp, wholeFile) }); err != nil {
			return err
		}
		return f.delete(from)
	}
	return f.moveToStore(from, to)
}

func (f *folder) moveToStore(from, to *spot) (err error) {
	entry := from.entry
	if !from.isHeld {
		if entry, err = f.copyToStore(from, wholeFile); err != nil {
			return err
		}
	}
	if isChannel(entry.Type) && f.isLive(to) {
		if err := f.delete(to); err != nil {
			return err
		}
	}
	edits := []held.Edit{f.holding(to, entry)}
	if from.isHeld {
		edits = append(edits, f.vacating(from)) // in the same commit, which so keeps the version
	}
	if err := f.commit(edits...); err != nil {
		return err
	}
	if _, ours := f.projected[from.path]; ours || !from.isHeld {
		if err := f.delete(from); err != nil {
			return err
		}
	}
	if err := f.look(to); err != nil {
		return err
	}
	return f.project(to)
}

func (f *folder) moveDir(from, to *spot) error {
	attr, err := f.attr(from)
	if err != nil {
		return err
	}
	if !to.exists() {
		if err := f.make(to, blueprint{kind: fs.ModeDir, perm: 0o700}); err != nil {
			return err
		}
	}
	if err := f.moveEntries(from, to.path); err != nil {
		return err
	}
	if err := f.look(to); err != nil {
		return err
	}
	finish := &fsproto.Request{
		Op: fsproto.OpSetAttr, Flags: fsproto.FlagMode | fsproto.FlagAtime | fsproto.FlagMtime,
		Mode: attr.Mode, Atime: attr.Atime, Mtime: attr.Mtime,
	}
	delete(f.touched, to.path)
	if _, ours := f.projected[to.path]; f.isLive(to) || ours && to.onHost && !to.isHeld {
		err = f.modifyLive(to, nil, finish)
	} else {
		err = f.modifyHeld(to, finish)
	}
	if err != nil {
		return err
	}
	return f.delete(from)
}

// moveEntries moves what is in a folder. A .git goes first, since it decides the rules of the others.
func (f *folder) moveEntries(from *spot, to string) error {
	move := func(child *spot) error {
		dest, err := f.find(to + "/" + child.name)
		if err != nil {
			return err
		}
		defer dest.close()
		return f.move(child, dest)
	}
	if dotGit, err := f.find(from.path + "/.git"); err == nil {
		defer dotGit.close()
		if dotGit.exists() {
			if err := move(dotGit); err != nil {
				return err
			}
		}
	}
	_, err := f.each(from, move)
	return err
}
