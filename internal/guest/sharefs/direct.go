//go:build linux

package sharefs

import (
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// A file that a burst makes only to write it goes past the kernel's pages. That saves a
// copy, and a question about its capabilities. The kernel would not keep a page that
// is written in parts anyway, and would later ask for each such page by itself.

// directHandle marks the writes of such a file.
const directHandle = 1

// Create makes a regular file and opens it.
func (s *server) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	if !s.burst.allowed {
		return fuse.ENOSYS // so the kernel uses Mknod, and has nothing to release
	}
	if status := s.create(&in.InHeader, name, in.Mode, "", &out.EntryOut); !status.Ok() {
		return status
	}
	if out.OpenFlags = fuse.FOPEN_KEEP_CACHE; in.Flags&unix.O_ACCMODE == unix.O_WRONLY && s.nodes[out.NodeId].unborn {
		out.Fh, out.OpenFlags = directHandle, out.OpenFlags|fuse.FOPEN_DIRECT_IO
	}
	return fuse.OK
}

// wrote follows a write. Before Linux 6.6, a direct one leaves stale the pages that others have read or written.
func (s *server) wrote(n *node, in *fuse.WriteIn) {
	if in.Fh != directHandle || in.WriteFlags&fuse.WRITE_CACHE != 0 {
		n.paged = true
	} else if n.paged {
		s.overwritten = n
	}
}

// answerAfterDrop keeps a writer waiting until the kernel has dropped the file's pages. That must not wait
// behind other notices: the writer has the file's lock, and one that waits for it may have a lock that they need.
func (s *server) answerAfterDrop(n *node, reply []byte) {
	drop, reply := contentNotice(n), slices.Clone(reply)
	go func() {
		_, _ = unix.Write(s.device, drop)
		_, _ = unix.Write(s.device, reply) // fails if the caller was killed
	}()
}
