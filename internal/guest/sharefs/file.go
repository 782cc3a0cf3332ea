//go:build linux

package sharefs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// Open declines, so that the kernel opens files by itself and keeps their pages.
func (s *server) Open(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status { return fuse.ENOSYS }

// Flush declines, since closing a file need not wait for anything.
func (s *server) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status { return fuse.ENOSYS }

// GetAttr answers from the tree.
func (s *server) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	n := s.nodes[in.NodeId]
	if n == nil {
		out.AttrValid, out.Attr = forever, fuse.Attr{Ino: 1, Mode: fsproto.TypeDir | 0o755, Nlink: 1}
		return fuse.OK
	}
	if n.isOwed() && !n.opening && !n.isNamelessObject() {
		s.host.await(0)
	}
	n.opening = false
	attr := &n.attr
	if n.folder.uncached {
		// The node keeps the old ones, so that the next lookup still sees a change.
		if reply, status := s.callOn(n, &fsproto.Request{Op: fsproto.OpStat}); status.Ok() && reply.Attr.Type() == attr.Type() {
			attr = &reply.Attr
		}
	}
	s.attrOut(n, attr, out)
	return fuse.OK
}

func (s *server) attrOut(n *node, attr *fsproto.Attr, out *fuse.AttrOut) {
	out.AttrValid = n.lifetime()
	s.fillAttr(n, attr, &out.Attr)
	if len(n.names) == 0 && n != n.folder.root {
		out.Nlink = 0
	}
}

// SetAttr sets mode, size and times on the host, and the owner here.
func (s *server) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	n := s.nodes[in.NodeId]
	if n == nil {
		return fuse.EPERM
	}
	req := fsproto.Request{Op: fsproto.OpSetAttr}
	if in.Valid&fuse.FATTR_MODE != 0 {
		req.Flags, req.Mode = req.Flags|fsproto.FlagMode, in.Mode
	}
	if in.Valid&fuse.FATTR_SIZE != 0 {
		req.Flags, req.Size = req.Flags|fsproto.FlagSize, int64(in.Size)
	}
	if in.Valid&fuse.FATTR_ATIME != 0 {
		req.Flags, req.Atime = req.Flags|fsproto.FlagAtime, joinTime(in.Atime, in.Atimensec, in.Valid&fuse.FATTR_ATIME_NOW != 0)
	}
	if in.Valid&fuse.FATTR_MTIME != 0 {
		req.Flags, req.Mtime = req.Flags|fsproto.FlagMtime, joinTime(in.Mtime, in.Mtimensec, in.Valid&fuse.FATTR_MTIME_NOW != 0)
	}
	if req.Flags != 0 && !s.acted(&in.InHeader) {
		if status := s.modify(n, &req); !status.Ok() {
			return status
		}
	}
	s.setOwnerAndBits(n, in)
	s.attrOut(n, &n.attr, out)
	return fuse.OK
}

func joinTime(seconds uint64, nanoseconds uint32, now bool) int64 {
	if now {
		return fsproto.Now
	}
	const limit = (1<<63-1)/int64(time.Second) - 1
	return min(max(int64(seconds), -limit), limit)*int64(time.Second) + int64(nanoseconds)
}

func (s *server) modify(n *node, req *fsproto.Request) fuse.Status {
	if n == nil {
		return fuse.EPERM
	}
	if !n.attr.IsDir() {
		n.stamp = stamp{}
	}
	if s.modifyBehind(n, req) {
		return fuse.OK
	}
	if req.Op == fsproto.OpWrite || req.Flags&fsproto.FlagSize != 0 {
		n.recent = span{}
	}
	req.To, req.Flags = n.allNames(), req.Flags|fsproto.FlagPatient
	reply, status := s.callOn(n, req)
	if status == fuse.Status(fsproto.EAGAIN) {
		s.postpone = true
		return status
	} else if status.Ok() {
		n.update(&reply.Attr)
	}
	return n.outcome(status)
}

// outcome is the status of a request, unless an earlier write has failed unnoticed.
func (n *node) outcome(status fuse.Status) fuse.Status {
	if n != nil && n.failure != 0 {
		status, n.failure = fuse.Status(n.failure), 0
	}
	return status
}

// Write writes through to the host, or in a burst behind.
func (s *server) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	n := s.nodes[in.NodeId]
	req := fsproto.Request{Op: fsproto.OpWrite, Offset: int64(in.Offset), Data: data}
	appends := in.Flags&unix.O_APPEND != 0 && in.WriteFlags&fuse.WRITE_CACHE == 0
	if appends {
		req.Flags = fsproto.FlagAppend
	}
	if n != nil && in.WriteFlags&writeKills != 0 && n.killSetID() {
		s.notices.attributes(n)
	}
	if status := s.modify(n, &req); !status.Ok() {
		return 0, status
	}
	s.wrote(n, in)
	if appends && n.attr.Size != req.Offset+int64(len(data)) {
		s.notices.content(n) // someone else appended first, so the data is not where the kernel thinks
	}
	return uint32(len(data)), fuse.OK
}

// Fallocate extends a file, and reserves nothing.
func (s *server) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	n, end := s.nodes[in.NodeId], int64(in.Offset+in.Length)
	switch {
	case n == nil || in.Mode&^unix.FALLOC_FL_KEEP_SIZE != 0:
		return fuse.ENOTSUP
	case in.Mode != 0 || end <= n.attr.Size:
		return fuse.OK
	}
	return s.modify(n, &fsproto.Request{Op: fsproto.OpSetAttr, Flags: fsproto.FlagSize, Size: end})
}

// Fsync has the host sync the file.
func (s *server) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	s.saveTraits()
	n := s.nodes[in.NodeId]
	_, status := s.callOn(n, &fsproto.Request{Op: fsproto.OpSync})
	if status == stale {
		status = fuse.OK
	}
	return n.outcome(status)
}

// FsyncDir has the host sync the folder.
func (s *server) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return s.Fsync(cancel, in)
}

// Readlink asks the host for a symlink's target.
func (s *server) Readlink(_ <-chan struct{}, h *fuse.InHeader) ([]byte, fuse.Status) {
	return s.readlink(s.nodes[h.NodeId])
}

func (s *server) readlink(n *node) ([]byte, fuse.Status) {
	if n != nil && len(n.names) == 0 && n.target != "" {
		return []byte(n.target), fuse.OK
	}
	reply, status := s.callOn(n, &fsproto.Request{Op: fsproto.OpReadlink})
	if status == fuse.EINVAL {
		return nil, fuse.ENOENT // the host has just replaced it
	} else if !status.Ok() {
		return nil, status
	}
	n.target = string(reply.Data)
	return reply.Data, fuse.OK
}

// keepTarget comes before an entry, which may be nil, is deleted. The host keeps no
// deleted symlink, and a program may be on its way through this one.
func (s *server) keepTarget(e *entry) {
	if e != nil && e.node.attr.Type() == fsproto.TypeSymlink && e.node.target == "" {
		_, _ = s.readlink(e.node)
	}
}
