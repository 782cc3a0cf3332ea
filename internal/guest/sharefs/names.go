//go:build linux

package sharefs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// Mknod makes a file.
func (s *server) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return s.create(&in.InHeader, name, in.Mode, "", out)
}

// Mkdir makes a folder.
func (s *server) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return s.create(&in.InHeader, name, in.Mode&0o7777|fsproto.TypeDir, "", out)
}

// Symlink makes a symlink.
func (s *server) Symlink(_ <-chan struct{}, h *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return s.create(h, name, fsproto.TypeSymlink|0o777, target, out)
}

func (s *server) create(h *fuse.InHeader, name string, mode uint32, target string, out *fuse.EntryOut) fuse.Status {
	parent, status := s.listed(h.NodeId)
	if !status.Ok() {
		return status
	}
	if s.acted(h) {
		return s.createActed(parent, name, mode, out)
	}
	req := fsproto.Request{Op: fsproto.OpCreate, Mode: mode, Data: []byte(target)}
	n := s.createBehind(h.Pid, parent, name, &req)
	if n == nil {
		if n, status = s.createOnHost(parent, name, &req); !status.Ok() {
			return status
		}
	}
	if n.target, n.born = target, s.burst.number; n.attr.IsDir() {
		n.dir = newDirectory()
	}
	s.unlink(parent, name, 0)
	parent.link(name, n)
	n.setTraits(s.newTraits(parent, h.Owner, mode))
	if n.attr.Mode&^parent.attr.Mode&fsproto.GuestOnly != 0 {
		s.mountGuestOnly(n)
	}
	if s.entry(n, out); n.isOwed() && n.alias != 0 {
		out.AttrValidNsec = uint32(firstLook)
	}
	return fuse.OK
}

// firstLook is how long a file that is owed shows the attributes that it was made with. The kernel
// checks them when it opens the file, and many programs look at them next.
const firstLook = 2 * time.Millisecond

func (s *server) createOnHost(parent *node, name string, req *fsproto.Request) (*node, fuse.Status) {
	reply, status := s.callIn(parent, name, req)
	switch {
	case status == fuse.Status(unix.EEXIST):
		// The host was first. The kernel will look again, and open the file or fail as it should.
		return nil, stale
	case !status.Ok():
		return nil, status
	case reply.Attr.Type() != req.Mode&fsproto.TypeMask:
		return nil, fuse.ENOENT // the host has deleted it already
	}
	n := s.newNode(parent.folder, &reply.Attr)
	n.own = !n.folder.uncached && (!n.attr.IsDir() || reply.Flags&fsproto.Vacant != 0 && n.attr.Mode&fsproto.GuestOnly == 0)
	if parent.update(&reply.Dir); n.own {
		parent.took = s.burst.number
	}
	return n, fuse.OK
}

// Link makes a hard link.
func (s *server) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	n := s.nodes[in.Oldnodeid]
	parent, to, status := s.destination(n, in.NodeId, name)
	if !status.Ok() {
		return status
	}
	if req := (fsproto.Request{Op: fsproto.OpLink, To: to}); !s.linkBehind(n, slot{parent, name}, &req) {
		reply, status := s.callOn(n, &req)
		if !status.Ok() {
			return status
		}
		n.update(&reply.Attr)
		parent.update(&reply.ToDir)
	}
	t := n.traits()
	s.unlink(parent, name, 0)
	parent.link(name, n)
	n.setTraits(t)
	s.entry(n, out)
	return fuse.OK
}

// destination returns the folder and path of a new name for something in or at from.
func (s *server) destination(from *node, parentID uint64, name string) (*node, string, fuse.Status) {
	parent, status := s.listed(parentID)
	if !status.Ok() {
		return nil, "", status
	}
	dir, named := parent.path()
	switch {
	case from == nil || from.folder != parent.folder:
		return nil, "", fuse.EXDEV
	case !named:
		return nil, "", fuse.ENOENT
	}
	return parent, fsproto.Join(dir, name), fuse.OK
}

// Unlink deletes a name.
func (s *server) Unlink(_ <-chan struct{}, h *fuse.InHeader, name string) fuse.Status {
	return s.remove(h, name, 0)
}

// Rmdir deletes an empty folder.
func (s *server) Rmdir(_ <-chan struct{}, h *fuse.InHeader, name string) fuse.Status {
	return s.remove(h, name, fsproto.FlagDir)
}

func (s *server) remove(h *fuse.InHeader, name string, flags uint16) fuse.Status {
	parent, status := s.listed(h.NodeId)
	if !status.Ok() {
		return status
	}
	if s.acted(h) {
		return removeActed(parent, name)
	}
	s.keepTarget(parent.child(name))
	req := fsproto.Request{Op: fsproto.OpRemove, Flags: flags, Data: parent.child(name).allNames()}
	if s.removeBehind(parent.child(name), &req) {
		s.unlink(parent, name, 0)
		return fuse.OK
	}
	reply, status := s.callIn(parent, name, &req)
	if status.Ok() {
		parent.update(&reply.Dir)
		s.unlink(parent, name, reply.Handle)
	}
	return status
}

// unlink takes a name, if it is there, out of the tree. A file that loses its
// last name lives on by the host's handle until the kernel forgets it.
func (s *server) unlink(parent *node, name string, handle uint64) {
	e := parent.child(name)
	if e == nil {
		s.release(handle)
		return
	}
	e.dropTraits()
	e.unlink()
	e.node.attr.Nlink = max(e.node.attr.Nlink, 2) - 1
	s.keepHandle(e.node, handle)
}

func (s *server) keepHandle(n *node, handle uint64) {
	if len(n.names) == 0 && n.lookups > 0 && n.handle == 0 {
		n.handle = handle
	} else {
		s.release(handle)
	}
}

// Rename moves a name. It cannot exchange two.
func (s *server) Rename(_ <-chan struct{}, in *fuse.RenameIn, name, newName string) fuse.Status {
	req := fsproto.Request{Op: fsproto.OpRename}
	if in.Flags == unix.RENAME_NOREPLACE {
		req.Flags = fsproto.FlagNoReplace
	} else if in.Flags != 0 {
		return fuse.EINVAL
	}
	parent, status := s.listed(in.NodeId)
	if !status.Ok() {
		return status
	}
	newParent, to, status := s.destination(parent, in.Newdir, newName)
	if !status.Ok() {
		return status
	}
	if newParent.child(newName) != nil {
		if status := s.awaitWhole(parent.child(name)); !status.Ok() {
			return status
		}
	}
	s.keepTarget(newParent.child(newName))
	req.To, req.Data = to, parent.child(name).allNames()
	reply := &fsproto.Message{} // which updates nothing
	if !s.renameBehind(parent.child(name), slot{newParent, newName}, &req) {
		if reply, status = s.callIn(parent, name, &req); !status.Ok() {
			return status
		}
	}
	parent.update(&reply.Dir)
	newParent.update(&reply.ToDir)
	s.unlink(newParent, newName, reply.Handle)
	if e := parent.child(name); e != nil {
		table := &parent.folder.traits
		table.set(to, table.get(req.Path))
		if table.set(req.Path, traits{}); e.node.attr.IsDir() {
			table.moveBelow(req.Path, to)
		}
		e.unlink()
		e.node.update(&reply.Attr)
		newParent.link(newName, e.node)
		if e.node.attr.IsDir() && parent != newParent {
			s.notices.content(e.node) // its cached listing has the old ".."
		}
	} else {
		s.change(newParent, newName, &reply.Attr, fsproto.Quiet)
	}
	return fuse.OK
}
