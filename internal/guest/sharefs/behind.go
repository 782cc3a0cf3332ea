//go:build linux

package sharefs

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// These answer a change without the host, if it is one that need not wait, and report whether they did.

// aliasBase is above the inode numbers that hosts give, and below those that JavaScript cannot tell apart.
const aliasBase = 1 << 52

// createBehind returns the new file, or nil.
func (s *server) createBehind(thread uint32, parent *node, name string, req *fsproto.Request) *node {
	f := parent.folder
	if !s.inBurst(true) || !f.takes(req) || !s.takesFiles(parent) || !parent.takesName(name) || !aim(req, parent, name) {
		return nil
	}
	// Only the host knows whether a folder is vacant, or is to have the guest's disk mounted on it.
	fileType := req.Mode & fsproto.TypeMask
	if fileType == fsproto.TypeDir && (!parent.own || f.guestDisk && s.dirs.GuestOnly != "") {
		return nil
	}
	now := s.restamp(parent)
	attr := fsproto.Attr{Mode: req.Mode & (fsproto.TypeMask | 0o777), Nlink: 1, Size: int64(len(req.Data)), Atime: now, Mtime: now, Ctime: now}
	if attr.IsDir() {
		attr.Mode, attr.Size, attr.Nlink = attr.Mode|parent.attr.Mode&unix.S_ISGID, parent.attr.Size, min(parent.attr.Nlink, 2)
		parent.countFolder(+1)
	}
	n := s.newNode(f, &attr)
	n.attr.Ino = aliasBase + n.id
	if n.own = true; fileType == fsproto.TypeDir || !s.checksOut(thread, req.Path) {
		n.alias = n.attr.Ino
	} else {
		n.opening = fileType == fsproto.TypeFile
	}
	s.owe(req, n, slot{parent, name}, slot{})
	if n.unborn = true; attr.IsDir() {
		s.restamp(n)
	} else { // A program may see these before the host has answered, and they must not change under it.
		n.stamp = stamp{now, now}
	}
	return n
}

// countFolder follows a folder's links, by which find tells how many folders it has. One link means that it cannot.
func (n *node) countFolder(delta int) {
	if n.attr.Nlink > 1 {
		n.attr.Nlink = uint32(max(int(n.attr.Nlink)+delta, 2))
	}
}

// restamp gives a folder new times, which it shows until the next sync. The kernel asks for a
// folder's after each change, and an archiver would take the host's, a moment later, for another change.
func (s *server) restamp(dir *node) int64 {
	now := max(time.Now().UnixNano(), dir.stamp.ctime+1, dir.attr.Ctime+1)
	dir.stamp, s.stamped = stamp{now, now}, true
	return now
}

func (s *server) modifyBehind(n *node, req *fsproto.Request) bool {
	if !s.isNew(n) || !n.folder.takes(req) || req.Flags&fsproto.FlagSize != 0 && req.Size != n.attr.Size {
		return false
	}
	if !s.host.amend(n.unsent, req) {
		if !aim(req, n.names[0].parent, n.names[0].name) {
			return false
		}
		s.owe(req, n, slot{}, slot{})
	}
	if req.Op == fsproto.OpWrite {
		s.recent.add(n, req.Offset, req.Data)
		n.attr.Size = max(n.attr.Size, req.Offset+int64(len(req.Data)))
	}
	if req.Flags&fsproto.FlagMode != 0 {
		n.attr.Mode = n.attr.Mode&^0o777 | req.Mode&0o777
	}
	if n.attr.IsDir() {
		s.host.pin()
		was := n.shown()
		now := s.restamp(n)
		if req.Flags&fsproto.FlagMtime == 0 {
			n.stamp.mtime = was.mtime
		} else if req.Mtime != fsproto.Now {
			n.stamp.mtime = req.Mtime
		}
		if req.Flags&fsproto.FlagAtime != 0 {
			if n.attr.Atime = req.Atime; req.Atime == fsproto.Now {
				n.attr.Atime = now
			}
		}
	}
	return true
}

// removeBehind takes an entry that may be nil.
func (s *server) removeBehind(e *entry, req *fsproto.Request) bool {
	if !s.inBurst(true) || e == nil || !e.node.isRemovable() || e.parent.attr.Mode&0o300 != 0o300 || !aim(req, e.parent, e.name) {
		return false
	}
	if s.restamp(e.parent); e.node.attr.IsDir() {
		e.parent.countFolder(-1)
	}
	from := slot{e.parent, e.name}
	if d := e.node.unsent; d != nil && d.req.Op == fsproto.OpLink && d.req.Path == req.Path && d == s.host.debts[len(s.host.debts)-1] {
		d.req.Op, d.from = fsproto.OpRename, from
		e.parent.debts++
	} else {
		s.owe(req, e.node, from, slot{})
	}
	return true
}

// linkBehind takes a request that has its To.
func (s *server) linkBehind(n *node, to slot, req *fsproto.Request) bool {
	if !s.inBurst(true) || !s.isNew(n) || !namesObject(n, to) || !n.folder.takes(req) {
		return false
	}
	if !s.takesFiles(to.parent) || !to.parent.takesName(to.name) || !aim(req, to.parent, n.names[0].name) {
		return false
	}
	s.restamp(to.parent)
	n.attr.Nlink++
	s.owe(req, n, slot{}, to)
	return true
}

// renameBehind takes an entry that may be nil, and only moves a regular file to a free name.
func (s *server) renameBehind(e *entry, to slot, req *fsproto.Request) bool {
	if !s.inBurst(true) || e == nil || !s.isNew(e.node) || e.node.attr.Type() != fsproto.TypeFile || req.Flags&fsproto.FlagNoReplace != 0 {
		return false
	}
	if e.parent.attr.Mode&0o300 != 0o300 || !s.takesFiles(to.parent) || !to.parent.takesName(to.name) || !e.node.folder.takes(req) || !aim(req, e.parent, e.name) {
		return false
	}
	s.restamp(e.parent)
	s.restamp(to.parent)
	s.owe(req, e.node, slot{e.parent, e.name}, to)
	return true
}

// aim gives a request the path of a name, and reports whether there is one that the host is sure to take.
func aim(req *fsproto.Request, parent *node, name string) bool {
	dir, named := parent.path()
	req.Folder, req.Path = parent.folder.number, fsproto.Join(dir, name)
	return named && max(len(req.Path), len(req.To)) <= fsproto.MaxPath && !inWorktreeRecord(req.Path) && !inWorktreeRecord(req.To)
}
