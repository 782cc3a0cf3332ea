//go:build linux

package sharefs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// maxXAttrs bounds the names and values of one file together.
const maxXAttrs = 128 << 10

// waitsAttr, which no file lists, says how often programs have waited for the host.
const waitsAttr = "system.jetable.waits"

type xattr struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}

// findXAttr returns a file's traits, and the place of a name in them or -1.
// ACLs are declined, since nothing would enforce them, and `cp -p` then sets the mode.
func (s *server) findXAttr(id uint64, name string) (traits, int, fuse.Status) {
	n := s.nodes[id]
	if n == nil || strings.HasPrefix(name, "system.") {
		return traits{}, -1, fuse.ENOTSUP
	}
	t := n.traits()
	return t, slices.IndexFunc(t.Attrs, func(a xattr) bool { return string(a.Name) == name }), fuse.OK
}

func copyOut(dest, value []byte) (uint32, fuse.Status) {
	if copy(dest, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}

// GetXAttr answers without the host, as do the three below.
func (s *server) GetXAttr(_ <-chan struct{}, h *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	if name == waitsAttr {
		return copyOut(dest, strconv.AppendInt(nil, int64(s.host.waits), 10))
	}
	t, i, status := s.findXAttr(h.NodeId, name)
	if !status.Ok() {
		return 0, status
	} else if i < 0 {
		return 0, fuse.ENOATTR
	}
	return copyOut(dest, t.Attrs[i].Value)
}

// ListXAttr lists the names.
func (s *server) ListXAttr(_ <-chan struct{}, h *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	t, _, _ := s.findXAttr(h.NodeId, "")
	var names []byte
	for _, a := range t.Attrs {
		names = append(append(names, a.Name...), 0)
	}
	return copyOut(dest, names)
}

// SetXAttr adds or replaces one.
func (s *server) SetXAttr(_ <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	t, i, status := s.findXAttr(in.NodeId, name)
	switch {
	case !status.Ok():
		return status
	case i >= 0 && in.Flags&unix.XATTR_CREATE != 0:
		return fuse.Status(unix.EEXIST)
	case i < 0 && in.Flags&unix.XATTR_REPLACE != 0:
		return fuse.ENOATTR
	}
	t.Attrs = append(without(t.Attrs, i), xattr{[]byte(name), slices.Clone(value)})
	size := 0
	for _, a := range t.Attrs {
		size += len(a.Name) + len(a.Value)
	}
	if size > maxXAttrs {
		return fuse.Status(unix.ENOSPC)
	}
	s.nodes[in.NodeId].setTraits(t)
	return fuse.OK
}

// RemoveXAttr removes one.
func (s *server) RemoveXAttr(_ <-chan struct{}, h *fuse.InHeader, name string) fuse.Status {
	t, i, status := s.findXAttr(h.NodeId, name)
	if !status.Ok() {
		return status
	} else if i < 0 {
		return fuse.ENOATTR
	}
	t.Attrs = without(t.Attrs, i)
	s.nodes[h.NodeId].setTraits(t)
	return fuse.OK
}

// without returns a copy that lacks the one at i, unless that is -1.
func without(attrs []xattr, i int) []xattr {
	if i < 0 {
		return slices.Clone(attrs)
	}
	return slices.Concat(attrs[:i], attrs[i+1:])
}
