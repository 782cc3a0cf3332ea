//go:build linux

package sharefs

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A debt is a change that a program was told is done, and that the host has yet to confirm.
// Until then the tree is ahead of the host. Where the two may have parted, the folder is listed again.
type debt struct {
	req      fsproto.Request
	size     int // of its data, once that has gone
	node     *node
	from, to slot   // the names that it changes
	reader   uint64 // of a read, which has no node: the number of the kernel's request
}

// A slot is a name in a folder, or none.
type slot struct {
	parent *node
	name   string
}

func (d *debt) nodes() [3]*node { return [...]*node{d.node, d.from.parent, d.to.parent} }

func (s *server) owe(req *fsproto.Request, n *node, from, to slot) {
	d := &debt{req: *req, node: n, from: from, to: to}
	n.qualify(&d.req)
	for _, each := range d.nodes() {
		if each != nil {
			each.debts++
		}
	}
	s.host.enqueue(d)
}

// qualify keeps a request from a file of the host's, should one have taken the node's name first.
func (n *node) qualify(req *fsproto.Request) {
	if n.unborn {
		req.Flags |= fsproto.FlagUnborn
	}
}

// repaid takes the reply to a debt.
func (s *server) repaid(d *debt, reply *fsproto.Message) {
	n := d.node
	switch d.req.Op {
	case fsproto.OpRead:
		s.answerRead(d, reply)
		return
	case fsproto.OpCreate:
		n.unborn = false
	}
	if n.folder.learn(&d.req, reply); reply.Errno != 0 {
		s.refused(d, reply.Errno)
	} else if d.req.Op == fsproto.OpRemove {
		s.keepHandle(n, reply.Handle)
	} else {
		s.release(reply.Handle) // the host had just put a file where this one went
	}
	for i, attr := range [...]*fsproto.Attr{&reply.Attr, &reply.Dir, &reply.ToDir} {
		if each := d.nodes()[i]; each != nil {
			each.debts--
			s.confirm(each, attr)
		}
	}
}

// confirm takes the attributes in a reply, if it has any, but for those that the node's later debts change.
func (s *server) confirm(n *node, attr *fsproto.Attr) {
	was := n.attr
	if attr.Type() != was.Type() {
		return
	}
	if n.attr = *attr; n.debts > 0 {
		n.attr.Size, n.attr.Mode, n.attr.Nlink = was.Size, was.Mode, was.Nlink
	} else if attr.Type() == fsproto.TypeFile && attr.Size != was.Size {
		s.notices.content(n) // someone else has written too
	}
}

// refused has the failure told to the next program that writes or syncs there, and at the next sync of all.
func (s *server) refused(d *debt, errno fsproto.Errno) {
	n := d.node
	if d.req.Op != fsproto.OpRemove || syscall.Errno(errno) != syscall.ENOENT {
		s.fail(fmt.Errorf("a change to %q did not reach the host: %w", d.req.Path, errno))
		for _, each := range d.nodes() {
			if each != nil && each.failure == 0 {
				each.failure = errno
			}
		}
	}
	// So programs meet the cause for themselves.
	s.burst.end()
	n.own, n.folder.roomy = false, false
	s.doubt(d.from.parent)
	s.doubt(d.to.parent)
	s.doubt(n)
	s.notices.content(n)
	for _, e := range slices.Clone(n.names) {
		// Whoever has it open must not go on in a file of the host's.
		if s.doubt(e.parent); d.req.Op == fsproto.OpCreate && !n.attr.IsDir() {
			s.change(e.parent, e.name, &fsproto.Attr{}, fsproto.Quiet)
		}
	}
}

// awaitWhole comes before an entry, which may be nil, replaces another. A file that
// the host has only in part must not take the place of a good one.
func (s *server) awaitWhole(e *entry) fuse.Status {
	if e == nil || e.node.attr.IsDir() {
		return fuse.OK
	}
	if e.node.debts > 0 {
		s.host.await(0)
	}
	return e.node.outcome(fuse.OK)
}

func (s *server) fail(err error) {
	if s.failure == nil {
		s.failure = err
	}
}

// doubt has a node, which may be nil or no folder, listed again.
func (s *server) doubt(n *node) {
	if n != nil && n.dir != nil {
		n.disown()
		s.doubted[n] = true
	}
}

// crosses reports whether a debt is about a name that the host has changed, which is then looked at again.
func (s *server) crosses(at slot) bool {
	e := at.parent.child(at.name)
	names := func(d *debt) bool { return d.from == at || d.to == at }
	if (e == nil || e.node.debts == 0 || e.node.attr.IsDir()) && (at.parent.debts == 0 || !slices.ContainsFunc(s.host.debts, names)) {
		return false
	}
	if s.doubt(at.parent); e != nil {
		e.node.disown()
		s.notices.content(e.node)
	}
	for _, d := range s.host.debts {
		if names(d) { // its file may have another name here by now
			d.node.disown()
			s.notices.content(d.node)
		}
	}
	return true
}

// resolveDoubts lists the folders in which the tree may be wrong.
func (s *server) resolveDoubts() {
	for len(s.doubted) > 0 {
		for n := range s.doubted {
			if delete(s.doubted, n); n.dir != nil {
				_ = s.list(n, 0) // if it is gone, its parent's watch says so
				s.notices.attributes(n)
			}
		}
	}
}

// isOwed reports whether a file's times and size on the disk are yet to be heard. A folder has its stamp.
func (n *node) isOwed() bool { return n.debts > 0 && !n.attr.IsDir() }

// sync gets all replies, and returns a failure once.
func (s *server) sync() error {
	if !s.paused {
		s.saveTraits()
		s.host.await(0)
		s.resolveDoubts()
	}
	if s.burst.end(); s.stamped {
		for _, n := range s.nodes {
			if n.stamp != (stamp{}) {
				n.stamp = stamp{}
				s.notices.attributes(n)
			}
		}
	}
	failure := s.failure
	s.failure, s.stamped = nil, false
	return failure
}
