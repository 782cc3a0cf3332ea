//go:build linux

package sharefs

import (
	"strings"
	"time"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A change normally waits for the host. In a burst, such as unpacking an archive, the
// server answers by itself what the host has no reason to refuse, and owes it to the
// host: a change to a file or in a folder that the guest made and the host has left alone.
// This file says which those are. A wrong guess is reported, and gets round no rule.

const (
	burstLength = 16 // changes of names in quick succession that make a burst
	burstGap    = 100 * time.Millisecond
)

type burst struct {
	allowed bool
	number  int // from 1
	length  int
	last    time.Duration   // by host.clock
	gits    map[uint32]bool // whether each thread that has made a file is git's
}

func (b *burst) end() { b.number, b.length, b.gits = b.number+1, 0, nil }

// inBurst notes a change, and reports whether it is part of a burst. Only changes of names start one.
func (s *server) inBurst(ofName bool) bool {
	b, now := &s.burst, s.host.clock()
	if now-b.last > burstGap {
		b.end()
	}
	if b.last = now; ofName {
		b.length++
	}
	return b.allowed && b.length > burstLength && !s.host.lost
}

// A feat is a kind of request that the host's file system may not support, such as making a symlink.
type feat struct {
	op       fsproto.Op
	flags    uint16
	fileType uint32
}

func featOf(req *fsproto.Request) feat {
	if req.Op == fsproto.OpCreate {
		return feat{op: req.Op, fileType: req.Mode & fsproto.TypeMask}
	}
	return feat{op: req.Op, flags: req.Flags & (fsproto.FlagMode | fsproto.FlagSize)}
}

// learn takes a reply.
func (f *folder) learn(req *fsproto.Request, reply *fsproto.Message) {
	if reply.Errno == 0 {
		f.feats[featOf(req)] = true
	}
	if req.Op == fsproto.OpCreate || req.Op == fsproto.OpWrite {
		f.roomy = reply.Flags&fsproto.Roomy != 0
	}
}

// takes reports whether the host has just done the like of a request, with room to spare.
func (f *folder) takes(req *fsproto.Request) bool { return f.roomy && f.feats[featOf(req)] }

// takesFiles reports whether a folder is the guest's own, or has taken a file in this burst and had no change of the host's since.
func (s *server) takesFiles(dir *node) bool { return dir.own || dir.took == s.burst.number }

// disown follows anything that the host does to a node.
func (n *node) disown() { n.own, n.took = false, 0 }

// takesName reports whether a name is free in a folder, however the host compares names.
func (n *node) takesName(name string) bool {
	if n.dir == nil || n.dir.partial || n.attr.Mode&0o700 != 0o700 || !isPlain(name) {
		return false
	}
	lower := strings.ToLower(name)
	// Whoever takes a lock must know that nobody on the host has it.
	return n.child(lower) == nil && n.dir.capitals[lower] == 0 && !strings.HasSuffix(lower, "lock")
}

// isPlain reports whether every file system takes a name as it is.
func isPlain(name string) bool {
	for _, c := range []byte(name) {
		switch c {
		case '"', '*', ':', '<', '>', '?', '\\', '|', '~':
			return false
		}
		if c < ' ' || c > '~' {
			return false
		}
	}
	last := name[len(name)-1]
	return last != '.' && last != ' ' && len(name) <= 128
}

// inWorktreeRecord reports whether a path may be in git's record of a worktree, which the host guards even against whoever made the file.
func inWorktreeRecord(path string) bool {
	before, _, found := strings.Cut("/"+path, "/worktrees/")
	return found && (before == "" || strings.Contains(before+"/", ".git/") || strings.HasPrefix(before, "/modules/"))
}

// checksOut reports whether git is making a file of the working tree. It notes the inode, and
// the host's git would have to read each file for which that is not the host's.
func (s *server) checksOut(thread uint32, path string) bool {
	git, known := s.burst.gits[thread]
	if !known {
		if git = isGit(thread); s.burst.gits == nil || len(s.burst.gits) > 1024 {
			s.burst.gits = map[uint32]bool{}
		}
		s.burst.gits[thread] = git
	}
	return git && !strings.HasPrefix(path, ".git/") && !strings.Contains(path, "/.git/")
}

// namesObject reports whether a link is the one by which git gives a new object its name.
// Another may lead from one rule to another, and the program has to hear that it cannot.
func namesObject(n *node, to slot) bool {
	return n.isNamelessObject() && n.names[0].parent == to.parent && strings.Trim(to.name, "0123456789abcdef") == ""
}

// isNamelessObject reports whether a file is one that git is writing, and whose times nobody goes by.
func (n *node) isNamelessObject() bool {
	return len(n.names) == 1 && strings.HasPrefix(n.names[0].name, "tmp_obj_")
}

// isNew reports whether a file is the guest's own from this burst, so that nothing of it has to be saved for undo.
func (s *server) isNew(n *node) bool {
	return s.inBurst(false) && n.own && n.born == s.burst.number && len(n.names) == 1
}

// isRemovable reports whether the host will delete a file or folder with nothing to save or to keep it.
func (n *node) isRemovable() bool {
	return n.own && n.folder.roomy && (!n.attr.IsDir() || n.dir != nil && !n.dir.partial && len(n.dir.byName) == 0)
}
