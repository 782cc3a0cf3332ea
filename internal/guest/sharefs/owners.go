//go:build linux

package sharefs

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// The kernel leaves it to the server to take the set-id bits from a file that is written, or
// it would ask for the file's capabilities before every write. These say when.
const (
	setAttrKills = 1 << 11 // FATTR_KILL_SUIDGID
	writeKills   = 1 << 2  // FUSE_WRITE_KILL_SUIDGID
)

func unless(usual, id uint32) *uint32 {
	if id == usual {
		return nil
	}
	return &id
}

// newTraits returns those of a file that is being made. What root makes is the
// user's, as on the host, so that sudo and containers leave nothing that the user cannot edit.
func (s *server) newTraits(parent *node, maker fuse.Owner, mode uint32) traits {
	t := traits{Bits: mode & specialBits}
	if s.machine && maker.Uid != 0 && maker.Uid != s.owner.Uid {
		t.UID, t.GID = &maker.Uid, unless(s.owner.Gid, maker.Gid)
	}
	if above := parent.traits(); above.Bits&unix.S_ISGID != 0 {
		if t.GID = above.GID; mode&unix.S_IFMT == unix.S_IFDIR {
			t.Bits |= unix.S_ISGID
		}
	}
	return t
}

// setOwnerAndBits does the guest's part of SetAttr. The kernel has checked that the caller may.
func (s *server) setOwnerAndBits(n *node, in *fuse.SetAttrIn) {
	if in.Valid&(fuse.FATTR_UID|fuse.FATTR_GID|fuse.FATTR_MODE|setAttrKills) == 0 {
		return
	}
	if in.Valid&setAttrKills != 0 {
		n.killSetID()
	}
	t := n.traits()
	if in.Valid&fuse.FATTR_UID != 0 && s.machine {
		t.UID = unless(s.owner.Uid, in.Uid)
	}
	if in.Valid&fuse.FATTR_GID != 0 && s.machine {
		t.GID = unless(s.owner.Gid, in.Gid)
	}
	was := t.Bits
	if in.Valid&fuse.FATTR_MODE != 0 {
		t.Bits = in.Mode & specialBits &^ n.attr.Mode // the rest are the host's own
	}
	if n.setTraits(t); !s.burst.allowed && t.Bits != was {
		s.saveTraits() // behind gVisor nothing syncs before the end
	}
}

// killSetID reports whether the file had such a bit.
func (n *node) killSetID() bool {
	t, bits := n.traits(), uint32(unix.S_ISUID)
	if n.attr.Mode&unix.S_IXGRP != 0 {
		bits |= unix.S_ISGID
	}
	if n.attr.IsDir() || t.Bits&bits == 0 {
		return false
	}
	t.Bits &^= bits
	n.setTraits(t)
	return true
}
