//go:build linux

package sharefs

import (
	"maps"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// Owners, the set-id and sticky bits and extended attributes would have effect on the
// host, so it is never told of them as such. They go by path, since undo and editors replace inodes.

const specialBits = unix.S_ISUID | unix.S_ISGID | unix.S_ISVTX

// traits are what a file has only in the guest. The zero value is for most files.
type traits struct {
	// UID and GID are nil for the sandbox's user, whose ids may be others in the next one.
	UID  *uint32 `json:"uid,omitempty"`
	GID  *uint32 `json:"gid,omitempty"`
	Bits uint32  `json:"bits,omitempty"`
	// Attrs is replaced and never changed, since a file's names share it.
	Attrs []xattr `json:"attrs,omitempty"`
}

func (t traits) isZero() bool {
	return t.UID == nil && t.GID == nil && t.Bits == 0 && len(t.Attrs) == 0
}

// A traitTable has a shared folder's traits, by folder and name.
type traitTable struct {
	byDir map[string]map[string]traits
	dirty bool
	// stored says that the host has listed the table's file, and loaded that it has been read.
	stored, loaded bool
}

func (t *traitTable) get(path string) traits {
	dir, name := fsproto.Split(path)
	return t.byDir[dir][name]
}

func (t *traitTable) set(path string, to traits) {
	dir, name := fsproto.Split(path)
	if _, had := t.byDir[dir][name]; to.isZero() {
		if delete(t.byDir[dir], name); len(t.byDir[dir]) == 0 {
			delete(t.byDir, dir)
		}
		t.dirty = t.dirty || had
		return
	}
	if t.byDir == nil {
		t.byDir = map[string]map[string]traits{}
	}
	if t.byDir[dir] == nil {
		t.byDir[dir] = map[string]traits{}
	}
	t.byDir[dir][name], t.dirty = to, true
}

// moveBelow gives what is below a folder to another path, or drops it if to is "".
func (t *traitTable) moveBelow(from, to string) {
	moved := map[string]map[string]traits{}
	for dir, names := range t.byDir {
		if rest, ok := strings.CutPrefix(dir, from); ok && (rest == "" || rest[0] == '/') {
			if t.dirty = true; to != "" {
				moved[to+rest] = names
			}
			delete(t.byDir, dir)
		}
	}
	maps.Copy(t.byDir, moved)
}

func (n *node) traits() traits {
	if len(n.folder.traits.byDir) > 0 {
		if path, named := n.path(); named {
			return n.folder.traits.get(path)
		}
	}
	if len(n.names) == 0 && n.lastTraits != nil {
		return *n.lastTraits
	}
	return traits{}
}

func (n *node) setTraits(t traits) {
	if t.isZero() && len(n.folder.traits.byDir) == 0 && n.lastTraits == nil {
		return
	}
	if n == n.folder.root {
		n.folder.traits.set(".", t)
	} else if len(n.names) == 0 {
		n.lastTraits = &t
	}
	for _, e := range n.names {
		if path, ok := e.path(); ok {
			n.folder.traits.set(path, t)
		}
	}
}

// dropTraits comes before an entry is deleted. Its file keeps them while it is open.
func (e *entry) dropTraits() {
	table := &e.node.folder.traits
	if len(table.byDir) == 0 {
		return
	}
	if path, ok := e.path(); ok {
		e.node.lastTraits = new(table.get(path))
		if table.set(path, traits{}); e.node.attr.IsDir() {
			table.moveBelow(path, "")
		}
	}
}

// pruneTraits drops those of the files that a folder's listing lacks, which the host has deleted unseen.
func (n *node) pruneTraits() {
	table := &n.folder.traits
	if len(table.byDir) == 0 {
		return
	}
	dir, _ := n.path()
	for name := range table.byDir[dir] {
		if path := fsproto.Join(dir, name); name != "." && n.child(name) == nil {
			table.set(path, traits{})
			table.moveBelow(path, "")
		}
	}
}

// applyTraits lays the traits over a file's attributes. Outside a machine there is only one user.
func (s *server) applyTraits(t traits, out *fuse.Attr) {
	if out.Mode |= t.Bits; !s.machine {
		return
	}
	if t.UID != nil {
		out.Uid = *t.UID
	}
	if t.GID != nil {
		out.Gid = *t.GID
	}
}
