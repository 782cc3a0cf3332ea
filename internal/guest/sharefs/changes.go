//go:build linux

package sharefs

import (
	"path/filepath"
	"strconv"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// hear brings the tree in line with a listing or a change.
func (s *server) hear(m *fsproto.Message) {
	if m.Kind == fsproto.Ready {
		s.retry = true
		return
	} else if int(m.Folder) >= len(s.folders) {
		return
	}
	f := s.folders[m.Folder]
	switch {
	case m.Kind == fsproto.Listing:
		if n := f.find(m.Path); n != nil && n.attr.IsDir() {
			s.takeListing(n, m)
		}
	case m.Flags&fsproto.Partial != 0:
		if n := f.find(m.Path); n != nil && n.dir != nil {
			n.dir.partial = true
		}
	default:
		dir, name := fsproto.Split(m.Path)
		if parent := f.find(dir); parent != nil && parent.dir != nil && !parent.isTraitsFile(name) {
			if parent.disown(); parent.debts == 0 { // else their replies are newer
				parent.update(&m.Dir)
			} else {
				s.restamp(parent)
			}
			if s.notices.attributes(parent); !s.crosses(slot{parent, name}) {
				s.change(parent, name, &m.Attr, m.Flags)
			}
		}
	}
}

func (s *server) takeListing(n *node, m *fsproto.Message) {
	if n.dir == nil {
		n.dir = newDirectory()
		n.dir.fresh = true
	}
	d := n.dir
	if !d.fresh && d.unlisted == nil {
		d.unlisted = make(map[string]bool, len(d.byName))
		for name := range d.byName {
			d.unlisted[name] = true
		}
	}
	for name, attr := range fsproto.Entries(m.Data) {
		if n.isTraitsFile(name) {
			n.folder.traits.stored = true
			continue
		} else if d.fresh {
			n.link(name, s.newNode(n.folder, attr))
			continue
		}
		delete(d.unlisted, name)
		s.refresh(n, name, attr)
	}
	if m.Flags&fsproto.More != 0 {
		return
	}
	for name := range d.unlisted {
		s.refresh(n, name, &fsproto.Attr{})
	}
	d.unlisted, d.fresh, d.partial = nil, false, m.Flags&fsproto.Partial != 0
	n.update(&m.Attr)
	n.pruneTraits()
}

// refresh takes the present attributes of a name, which are zero if it is gone.
func (s *server) refresh(parent *node, name string, attr *fsproto.Attr) {
	e := parent.child(name)
	if e != nil && sameState(&e.node.attr, attr) {
		return
	}
	if !parent.folder.uncached {
		s.change(parent, name, attr, fsproto.Content|fsproto.Quiet)
		return
	}
	// The kernel keeps pages whatever the timeouts say, so a changed file gets a
	// new node, and has none by the time that this lookup returns.
	switch {
	case e != nil && e.node.attr.IsDir() && attr.IsDir():
		e.node.update(attr)
		return
	case e != nil && e.node.attr.Type() == attr.Type():
		e.unlist() // whoever has it open goes on by its name
	case e != nil:
		e.unlink()
	}
	if attr.Mode != 0 {
		parent.link(name, s.newNode(parent.folder, attr))
	}
}

func sameState(a, b *fsproto.Attr) bool {
	return a.Ino == b.Ino && a.Size == b.Size && a.Mtime == b.Mtime && a.Ctime == b.Ctime && a.Mode == b.Mode
}

// change applies what the host says of a name to the tree and the kernel's
// caches, and then has the guest's programs told.
func (s *server) change(parent *node, name string, attr *fsproto.Attr, flags uint8) {
	raise := func(kind eventKind, n *node) {
		if dir, ok := parent.path(); ok && flags&fsproto.Quiet == 0 && parent.lookups > 0 {
			path := filepath.Join(s.dirs.Mount, strconv.Itoa(int(parent.folder.number)), dir, name)
			ev := &event{kind: kind, parent: parent.id, name: name, path: path, mode: n.attr.Type()}
			s.notices.then(func() { s.events.raise(ev) })
		}
	}
	e := parent.child(name)
	if e != nil && e.node.keeps(attr) {
		if e.node.disown(); attr.Ino != e.node.attr.Ino && !attr.IsDir() {
			e.node.alias = 0
		}
		e.node.update(attr)
		if flags&fsproto.Content == 0 {
			s.notices.attributes(e.node)
			raise(attributesChanged, e.node)
		} else {
			s.notices.content(e.node)
			raise(modified, e.node)
		}
		return
	}
	if e != nil {
		e.dropTraits()
		e.unlink()
		s.notices.deleted(e)
		raise(deleted, e.node)
	}
	if attr.Mode != 0 {
		n := s.newNode(parent.folder, attr)
		parent.link(name, n)
		s.notices.name(parent, name)
		raise(created, n)
	}
}

// keeps reports whether the node can stand for the file that now has its name.
func (n *node) keeps(attr *fsproto.Attr) bool {
	switch {
	case attr.Type() != n.attr.Type():
		return false
	case attr.Type() == fsproto.TypeSymlink:
		return attr.Ino == n.attr.Ino && attr.Size == n.attr.Size && attr.Mtime == n.attr.Mtime
	}
	return attr.Ino == n.attr.Ino || len(n.names) == 1
}
