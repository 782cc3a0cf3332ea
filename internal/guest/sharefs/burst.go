//go:build linux

package sharefs

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A change normally waits for the host. In a burst, such as unpacking an archive,
// two kinds do not: the first small write to a file just made, and the deletion
// of a file or empty folder that the guest made.
// Neither can fail for want of undo data, and the write only goes so while the disk has room.

const (
	burstLength = 32 // changes in quick succession that make a burst
	burstGap    = 50 * time.Millisecond
	smallWrite  = 64 << 10
)

type burst struct {
	allowed bool
	length  int
	last    time.Time
	newest  *node // made in the burst and not yet written
	failure error // the first that no program was told of
}

// step counts a change of names, and reports whether it is part of a burst.
func (b *burst) step() bool {
	now := time.Now()
	if now.Sub(b.last) > burstGap {
		b.length = 0
	}
	b.last = now
	b.length++
	return b.allowed && b.length > burstLength
}

// A debt is a request whose reply is still to come.
type debt struct {
	node   *node
	parent *node // set for a deletion
	name   string
	path   string // for a message, by when the folders above may be gone
}

// made notes a new file, whose host said whether it has room.
func (s *server) made(n *node, roomy bool) {
	n.own = !n.folder.uncached && (!n.attr.IsDir() || n.attr.Mode&fsproto.GuestOnly == 0)
	if s.burst.newest = nil; s.burst.step() && n.own && roomy {
		s.burst.newest = n
	}
}

// writeBehind queues a write, if it is one that need not wait.
func (s *server) writeBehind(n *node, req *fsproto.Request) bool {
	if n == nil || n != s.burst.newest {
		return false
	}
	s.burst.newest = nil
	if req.Offset != 0 || len(req.Data) > smallWrite || time.Since(s.burst.last) > burstGap || !s.owe(req, debt{node: n}) {
		return false
	}
	n.attr.Size = int64(len(req.Data))
	return true
}

// removeBehind queues the deletion of an entry, which may be nil, if it need not wait.
func (s *server) removeBehind(e *entry, flags uint16) bool {
	if !s.burst.step() || e == nil {
		return false
	}
	if d := e.node.dir; e.node.attr.IsDir() && (d == nil || d.partial || len(d.byName) > 0) {
		return false
	}
	if !s.owe(&fsproto.Request{Op: fsproto.OpRemove, Flags: flags}, debt{node: e.node, parent: e.parent, name: e.name}) {
		return false
	}
	e.dropTraits()
	e.unlink()
	return true
}

func (s *server) owe(req *fsproto.Request, d debt) (ok bool) {
	if !d.node.own || len(d.node.names) != 1 || s.host.lost {
		return false
	}
	if req.Path, ok = d.node.path(); !ok || len(req.Path) > fsproto.MaxPath {
		return false
	}
	req.Folder, d.path = d.node.folder.number, req.Path
	s.host.debts = append(s.host.debts, d)
	s.host.post(req)
	return true
}

// repaid takes the reply to a request that did not wait.
func (s *server) repaid(d debt, reply *fsproto.Message) {
	failed := reply.Errno != 0 && syscall.Errno(reply.Errno) != syscall.ENOENT
	if failed && s.burst.failure == nil {
		s.burst.failure = fmt.Errorf("a change to %q did not reach the host: %w", d.path, reply.Errno)
	}
	switch {
	case d.parent == nil && failed:
		d.node.attr.Size, d.node.failure = 0, reply.Errno
		s.notices.content(d.node)
	case d.parent == nil:
		d.node.update(&reply.Attr)
	case failed:
		if d.parent.child(d.name) == nil { // it is still there, unless a notice has said what is
			s.change(d.parent, d.name, &d.node.attr, fsproto.Quiet)
		}
	default:
		if d.node.lookups > 0 {
			d.node.handle = reply.Handle
		} else {
			s.release(reply.Handle)
		}
		if d.parent.child(d.name) != nil { // a notice from before the deletion brought it back
			s.change(d.parent, d.name, &fsproto.Attr{}, fsproto.Quiet)
		}
		d.parent.update(&reply.Dir)
		if !slices.ContainsFunc(s.host.debts, func(next debt) bool { return next.parent == d.parent }) {
			s.notices.attributes(d.parent) // the kernel may have been given the old ones meanwhile
		}
	}
}

// await gets the replies that a node's attributes depend on.
func (s *server) await(n *node) {
	if slices.ContainsFunc(s.host.debts, func(d debt) bool { return d.node == n }) {
		s.host.settle()
	}
}

// awaitListing gets the replies that a folder's listing may depend on.
func (s *server) awaitListing(id uint64) {
	if slices.ContainsFunc(s.host.debts, func(d debt) bool { return d.parent == nil || d.parent.id == id }) {
		s.host.settle()
	}
}

// sync gets all replies, and returns a failure once.
func (s *server) sync() error {
	if !s.paused {
		s.saveTraits()
		s.host.settle()
	}
	failure := s.burst.failure
	s.burst.failure = nil
	return failure
}
