//go:build linux

package sharefs

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// The tree mirrors what the host has listed, so that most of the kernel's
// questions are answered without the host. A node stands for a name more than
// for an inode of the host: it stays when the host replaces the file.

type folder struct {
	number   uint16
	uncached bool
	path     string // where it is attached
	root     *node
	traits   traitTable

	guestDisk bool // the guest mounts its disk on guest-only folders
	roomy     bool // as the host last said
	feats     map[feat]bool
}

type node struct {
	id      uint64
	folder  *folder
	attr    fsproto.Attr
	names   []*entry   // several for hard links; none for a root or a deleted file
	dir     *directory // nil unless it is a folder whose listing is here
	lookups uint64     // references that the kernel holds
	handle  uint64     // the host's, for a deleted file
	target  string     // a symlink's, once it is known

	own     bool          // the guest made it, and the host has not changed it
	born    int           // the burst in which it was made
	took    int           // the burst in which the host made a file in it for the guest
	debts   int           // that change it, or the names in it
	unsent  *debt         // its last, while that can be amended
	unborn  bool          // the debt that makes it is among them
	failure fsproto.Errno // of a debt, until a program is told
	// alias, unless 0, is its inode number for as long as the node lives, since it was made before the host gave it one.
	alias   uint64
	opening bool  // it has no alias, and the kernel is yet to look at it in order to open it
	stamp   stamp // unless zero, the times of a folder, or of a new file that is as it was made

	// paged says that the kernel may have pages of it.
	paged  bool
	recent span
	// lastTraits are those of a deleted file.
	lastTraits *traits
	// mounting is set while the guest's disk is being mounted on the folder.
	mounting bool
}

type stamp struct{ mtime, ctime int64 }

// shown returns the times that programs see.
func (n *node) shown() stamp { return cmp.Or(n.stamp, stamp{n.attr.Mtime, n.attr.Ctime}) }

// inode returns the number that programs see.
func (n *node) inode() uint64 { return cmp.Or(n.alias, n.attr.Ino) }

type entry struct {
	parent *node
	name   string
	node   *node
	cookie uint64 // its offset in the listing, which stays when others go
	gone   bool
}

type directory struct {
	byName  map[string]*entry
	order   []*entry // by cookie, with some that are gone
	cookie  uint64
	partial bool
	// capitals counts the names that have any, by their spelling without.
	capitals map[string]int
	// unlisted has the names that a listing in progress has not yet confirmed.
	unlisted map[string]bool
	fresh    bool // the listing in progress is the first
}

// The offsets 1 and 2 are those of "." and "..".
func newDirectory() *directory { return &directory{byName: map[string]*entry{}, cookie: 2} }

func (d *directory) countCapitals(name string, delta int) {
	lower := strings.ToLower(name)
	if lower == name {
		return
	} else if d.capitals == nil {
		d.capitals = map[string]int{}
	}
	if d.capitals[lower] += delta; d.capitals[lower] <= 0 {
		delete(d.capitals, lower)
	}
}

// after returns the entries that follow an offset.
func (d *directory) after(offset uint64) []*entry {
	return d.order[sort.Search(len(d.order), func(i int) bool { return d.order[i].cookie > offset }):]
}

func (s *server) newNode(f *folder, attr *fsproto.Attr) *node {
	s.lastNode++
	return &node{id: s.lastNode, folder: f, attr: *attr}
}

// child returns the entry of a name in a listed folder, or nil.
func (n *node) child(name string) *entry {
	if n.dir == nil {
		return nil
	}
	return n.dir.byName[name]
}

// link gives child a name in n, which is free.
func (n *node) link(name string, child *node) {
	e := &entry{parent: n, name: name, node: child}
	child.names = append(child.names, e)
	if d := n.dir; d != nil {
		d.cookie++
		e.cookie = d.cookie
		d.byName[name] = e
		d.countCapitals(name, +1)
		d.order = append(d.order, e)
	}
}

// unlink takes the entry out of its folder, and from its node.
func (e *entry) unlink() {
	e.unlist()
	e.node.names = slices.DeleteFunc(e.node.names, func(other *entry) bool { return other == e })
}

func (e *entry) unlist() {
	d := e.parent.dir
	if e.gone = true; d == nil {
		return
	}
	delete(d.byName, e.name)
	d.countCapitals(e.name, -1)
	if len(d.order) > 2*len(d.byName)+16 {
		d.order = slices.DeleteFunc(d.order, func(e *entry) bool { return e.gone })
	}
}

// path returns where the host has the node, or false if it or a folder above it is deleted.
func (n *node) path() (string, bool) {
	if n == n.folder.root {
		return ".", true
	}
	for _, e := range n.names {
		if path, ok := e.path(); ok {
			return path, true
		}
	}
	return "", false
}

func (e *entry) path() (string, bool) {
	var room [16]string
	names := append(room[:0], e.name)
	for n := e.parent; n != n.folder.root; n = n.names[0].parent {
		if len(n.names) == 0 {
			return "", false
		}
		names = append(names, n.names[0].name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/"), true
}

// allNames lists the paths of a file that has several, for a request that changes it.
func (n *node) allNames() string {
	if len(n.names) < 2 {
		return ""
	}
	var names strings.Builder
	for _, e := range n.names {
		if path, ok := e.path(); ok && names.Len() < 32<<10 {
			names.WriteString(path + "\x00")
		}
	}
	return names.String()
}

func (e *entry) allNames() []byte {
	if e == nil {
		return nil
	}
	return []byte(e.node.allNames())
}

// find returns the node at a path, if the tree reaches that far.
func (f *folder) find(path string) *node {
	n := f.root
	if path == "." {
		return n
	}
	for name := range strings.SplitSeq(path, "/") {
		e := n.child(name)
		if e == nil {
			return nil
		}
		n = e.node
	}
	return n
}

// dispensable reports whether nothing would be lost with a folder's listing:
// no debt, no node that the kernel knows, and no knowledge that two names are one file.
func (n *node) dispensable() bool {
	if n.dir == nil || n.debts > 0 {
		return n.debts == 0
	}
	for _, e := range n.dir.byName {
		if e.node.lookups > 0 || len(e.node.names) > 1 || !e.node.dispensable() {
			return false
		}
	}
	return true
}

// update takes attributes from the host, unless they are missing or of another file.
func (n *node) update(attr *fsproto.Attr) {
	if attr.Type() == n.attr.Type() {
		n.attr, n.stamp = *attr, stamp{}
	}
}
