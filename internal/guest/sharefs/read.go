//go:build linux

package sharefs

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// The loop does not wait for a read. The kernel reads ahead of programs, which go on meanwhile,
// and several may read at once. So a read is a debt too, though to the kernel.

// Read asks the host for pages that the kernel lacks, unless the file is a recent one.
func (s *server) Read(_ <-chan struct{}, in *fuse.ReadIn, room []byte) (fuse.ReadResult, fuse.Status) {
	n := s.nodes[in.NodeId]
	if n == nil {
		return nil, fuse.EPERM
	}
	n.paged = true
	if data, ok := s.recent.read(n, int64(in.Offset), room); ok {
		return fuse.ReadResultData(data), fuse.OK
	}
	d := &debt{req: fsproto.Request{Op: fsproto.OpRead, Offset: int64(in.Offset), Size: int64(in.Size)}, reader: in.Unique}
	if status := s.address(n, &d.req); !status.Ok() {
		return nil, status
	} else if s.host.lost {
		return nil, fuse.EIO
	}
	if n.debts > 0 {
		s.host.dispatch(0)
	}
	s.host.overtake(d)
	s.unanswered = true
	return nil, fuse.EAGAIN
}

// overtake sends a read at once, before the debts that are unsent.
func (h *host) overtake(d *debt) {
	h.debts = slices.Insert(h.debts, h.sent, d)
	h.sent, h.reads, h.waits = h.sent+1, h.reads+1, h.waits+1
	h.post(&d.req)
	h.push()
}

// answerRead gives the kernel the host's reply. That fails if the reader was killed.
func (s *server) answerRead(d *debt, reply *fsproto.Message) {
	s.host.reads--
	var header [16]byte
	binary.LittleEndian.PutUint32(header[:], uint32(len(header)+len(reply.Data)))
	binary.LittleEndian.PutUint32(header[4:], uint32(-int32(reply.Errno)))
	binary.LittleEndian.PutUint64(header[8:], d.reader)
	parts := [...]unix.Iovec{{Base: &header[0], Len: uint64(len(header))}, {Base: unsafe.SliceData(reply.Data), Len: uint64(len(reply.Data))}}
	_, _, _ = unix.RawSyscall(unix.SYS_WRITEV, uintptr(s.device), uintptr(unsafe.Pointer(&parts)), uintptr(len(parts)))
}
