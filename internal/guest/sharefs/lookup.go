//go:build linux

package sharefs

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

const (
	forever = 1 << 30 // seconds
	stale   = fuse.Status(unix.ESTALE)
)

// Lookup finds a name. A folder is listed as soon as it is looked up, because the
// host watches only what it listed, and a program may watch a folder without listing it.
func (s *server) Lookup(_ <-chan struct{}, h *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if h.NodeId == fuse.FUSE_ROOT_ID {
		return s.lookupFolder(name, out)
	}
	parent, status := s.listed(h.NodeId)
	if !status.Ok() || s.acted(h) && s.lookupActed(parent, name, out) {
		return status
	}
	if len(name) > fsproto.MaxName {
		return fuse.Status(unix.ENAMETOOLONG)
	}
	if parent.isTraitsFile(name) {
		return fuse.EPERM
	}
	if parent.folder.uncached || parent.dir.partial && parent.child(name) == nil {
		reply, status := s.callIn(parent, name, &fsproto.Request{Op: fsproto.OpStat})
		if status == fuse.EACCES && !isGit(h.Pid) {
			return fuse.ENOENT // an error, unlike a missing node, is not cached
		} else if !status.Ok() && status != fuse.ENOENT {
			return status
		}
		if parent.folder.uncached {
			s.refresh(parent, name, &reply.Attr)
		}
	}
	e := parent.child(name)
	switch {
	case e == nil:
		out.EntryValid = parent.folder.lifetime() // with no node, this caches the absence
		return fuse.OK
	case e.node.mounting && h.Pid != s.mounter.thread:
		s.postpone = true
		return fuse.EAGAIN
	case e.node.attr.IsDir() && e.node.dir == nil && !parent.folder.uncached:
		_ = s.list(e.node, s.walk.ahead()) // whoever goes into it will get the error
	}
	s.entry(e.node, out)
	return fuse.OK
}

// isGit reports whether a thread is git's. Told that a hidden file is missing, git
// would commit its deletion, while told that it is forbidden, most others give up.
func isGit(thread uint32) bool {
	name, _ := os.ReadFile("/proc/" + strconv.Itoa(int(thread)) + "/comm")
	return string(name) == "git\n" || strings.HasPrefix(string(name), "git-")
}

func (s *server) lookupFolder(name string, out *fuse.EntryOut) fuse.Status {
	i, err := strconv.ParseUint(name, 10, 16)
	if err != nil || int(i) >= len(s.folders) || name != strconv.Itoa(int(i)) {
		return fuse.ENOENT
	}
	root := s.folders[i].root
	if root.dir == nil {
		if status := s.list(root, 0); !status.Ok() {
			return status
		}
	}
	s.loadTraits(root.folder)
	s.entry(root, out)
	out.EntryValid = forever
	return fuse.OK
}

// listed returns a folder's node with its listing.
func (s *server) listed(id uint64) (*node, fuse.Status) {
	n := s.nodes[id]
	switch {
	case n == nil:
		return nil, fuse.EPERM // the mount's own root, which has only the shared folders
	case n.dir == nil:
		return n, s.list(n, s.walk.ahead())
	}
	return n, fuse.OK
}

func (s *server) list(n *node, ahead int64) fuse.Status {
	_, status := s.callOn(n, &fsproto.Request{Op: fsproto.OpList, Size: ahead})
	if status == stale || status.Ok() && n.dir == nil {
		return fuse.ENOENT
	}
	return status
}

// A walk notices when listings are asked for in quick succession, and then asks
// for more and more of what lies below.
type walk struct {
	last    time.Time
	entries int64
}

func (w *walk) ahead() int64 {
	now := time.Now()
	if now.Sub(w.last) > 500*time.Millisecond {
		w.entries = 0
	} else {
		w.entries = min(max(2*w.entries, 16), 2048)
	}
	w.last = now
	return w.entries
}

// callOn sends a request about a node.
func (s *server) callOn(n *node, req *fsproto.Request) (*fsproto.Message, fuse.Status) {
	if status := s.address(n, req); !status.Ok() {
		return nil, status
	}
	return s.send(n.folder, req)
}

// address says in a request where the host has a node, which may be nil.
func (s *server) address(n *node, req *fsproto.Request) fuse.Status {
	if n == nil {
		return fuse.EPERM
	}
	var named bool
	if req.Path, named = n.path(); len(req.Path) > fsproto.MaxPath {
		return fuse.Status(unix.ENAMETOOLONG)
	} else if !named {
		if n.debts > 0 {
			s.host.await(0)
		}
		if req.Handle = n.handle; n.handle == 0 {
			return stale
		}
	}
	req.Folder = n.folder.number
	n.qualify(req)
	return fuse.OK
}

// callIn sends a request about a name in a folder.
func (s *server) callIn(parent *node, name string, req *fsproto.Request) (*fsproto.Message, fuse.Status) {
	dir, named := parent.path()
	if !named {
		return &fsproto.Message{}, fuse.ENOENT
	}
	req.Path = fsproto.Join(dir, name)
	if e := parent.child(name); e != nil {
		e.node.qualify(req)
	}
	return s.send(parent.folder, req)
}

func (s *server) send(f *folder, req *fsproto.Request) (*fsproto.Message, fuse.Status) {
	if len(req.Path) > fsproto.MaxPath || len(req.To) > 1<<16-1 {
		return nil, fuse.Status(unix.ENAMETOOLONG)
	}
	req.Folder = f.number
	reply, status := s.host.call(req)
	f.learn(req, reply)
	return reply, status
}

func (f *folder) lifetime() uint64 {
	if f.uncached {
		return 0
	}
	return forever
}

// lifetime is that of a node's attributes. A program that wants those of a file that is owed has to ask, and wait.
func (n *node) lifetime() uint64 {
	if n.isOwed() {
		return 0
	}
	return n.folder.lifetime()
}

// entry gives the kernel a reference to a node.
func (s *server) entry(n *node, out *fuse.EntryOut) {
	if n.lookups++; n.lookups == 1 {
		s.nodes[n.id] = n
	}
	out.NodeId, out.AttrValid = n.id, n.lifetime()
	if !n.mounting && (n.dir != nil || !n.attr.IsDir()) { // else the kernel must ask before it uses the name
		out.EntryValid = n.folder.lifetime()
	}
	s.fillAttr(n, &n.attr, &out.Attr)
}

func (s *server) fillAttr(n *node, attr *fsproto.Attr, out *fuse.Attr) {
	*out = fuse.Attr{
		Ino: cmp.Or(n.alias, attr.Ino), Size: uint64(attr.Size), Blocks: uint64(attr.Blocks), Blksize: 64 << 10,
		Mode: attr.Mode &^ fsproto.GuestOnly, Nlink: attr.Nlink, Owner: s.owner,
	}
	s.applyTraits(n.traits(), out)
	if out.Atime, out.Atimensec = splitTime(attr.Atime); !attr.IsDir() && n.stamp != (stamp{}) {
		out.Atime, out.Atimensec = splitTime(n.stamp.mtime)
	}
	times := cmp.Or(n.stamp, stamp{attr.Mtime, attr.Ctime})
	out.Mtime, out.Mtimensec = splitTime(times.mtime)
	out.Ctime, out.Ctimensec = splitTime(times.ctime)
}

func splitTime(nanoseconds int64) (uint64, uint32) {
	t := unix.NsecToTimespec(nanoseconds)
	return uint64(t.Sec), uint32(t.Nsec)
}

// Forget lets go of what the kernel let go of, so memory follows the kernel's own caches.
func (s *server) Forget(id, count uint64) {
	n := s.nodes[id]
	if n == nil {
		return
	}
	if n.lookups -= min(count, n.lookups); n.lookups > 0 {
		return
	}
	delete(s.nodes, id)
	s.release(n.handle)
	if n.stamp = (stamp{}); n.unsent != nil && n.unsent.req.Op == fsproto.OpRemove {
		n.unsent.req.Flags |= fsproto.FlagClosed
	}
	if path, named := n.path(); named && n.dir != nil && n.dispensable() {
		n.dir = nil
		n.disown()
		s.host.post(&fsproto.Request{Op: fsproto.OpUnwatch, Folder: n.folder.number, Path: path})
	}
}

func (s *server) release(handle uint64) {
	if handle != 0 {
		s.host.post(&fsproto.Request{Op: fsproto.OpRelease, Handle: handle})
	}
}

// OpenDir declines, so that the kernel opens folders by itself and caches their listings.
func (s *server) OpenDir(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status {
	return fuse.ENOSYS
}

// ReadDirPlus lists a folder with the attributes of its entries.
func (s *server) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if in.NodeId == fuse.FUSE_ROOT_ID {
		return fuse.OK // tools that walk the whole machine should not meet the folders twice
	}
	n, status := s.listed(in.NodeId)
	if status.Ok() && n.folder.uncached && in.Offset == 0 {
		status = s.list(n, 0)
	}
	if !status.Ok() {
		return status
	}
	parent := n
	if len(n.names) > 0 {
		parent = n.names[0].parent
	}
	for _, dot := range [...]fuse.DirEntry{{Name: ".", Ino: n.inode(), Off: 1}, {Name: "..", Ino: parent.inode(), Off: 2}} {
		if dot.Mode = fsproto.TypeDir; dot.Off > in.Offset && out.AddDirLookupEntry(dot) == nil {
			return fuse.OK
		}
	}
	for _, e := range n.dir.after(in.Offset) {
		if e.gone {
			continue
		}
		slot := out.AddDirLookupEntry(fuse.DirEntry{Name: e.name, Mode: e.node.attr.Type(), Ino: e.node.inode(), Off: e.cookie})
		if slot == nil {
			break
		}
		s.entry(e.node, slot)
	}
	return fuse.OK
}

// StatFs reports the space of the host's file system.
func (s *server) StatFs(_ <-chan struct{}, h *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	out.NameLen = fsproto.MaxName
	n := s.nodes[h.NodeId]
	if n == nil {
		return fuse.OK
	}
	reply, status := s.send(n.folder, &fsproto.Request{Op: fsproto.OpStatFS})
	var space fsproto.Space
	if !status.Ok() || space.Decode(reply.Data) != nil {
		return fuse.EIO
	}
	out.Bsize, out.Frsize, out.Files, out.Ffree = space.BlockSize, space.BlockSize, space.Files, space.FreeFiles
	out.Blocks, out.Bfree, out.Bavail = space.Blocks, space.Free, space.Available
	return fuse.OK
}
