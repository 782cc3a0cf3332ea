//go:build linux

package sharefs

import (
	"time"

	"golang.org/x/sys/unix"
)

// What a burst has written is often read next, as by git or a compiler, and the kernel has kept no
// page of it. So the server keeps the latest small files, and forgets one whenever the kernel must.
// They are not stored in the kernel's pages, since that could wait for a reader who waits for the loop.

const (
	maxRecent     = 64 << 20
	maxRecentFile = 256 << 10 // a larger one is read in few requests for its size
	// recentFor is how long they outlast the last request.
	recentFor = 30 * time.Second
)

// recent is a ring of bytes, outside Go's heap. Places in it count all the bytes ever added.
type recent struct {
	ring        []byte
	first, next int64
}

// A span is where a file's content is among the recent ones, unless it is empty.
type span struct{ start, length int64 }

// newRecent takes at most a thirty-second of the memory, and only as it fills. If it gets none it keeps nothing.
func newRecent() recent {
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine)
	size := min(machine.Totalram*uint64(machine.Unit)/32, maxRecent)
	ring, _ := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	return recent{ring: ring}
}

// add comes before a write changes the node's size. A file is kept if it is written from start to end, with no other in between.
func (r *recent) add(n *node, offset int64, data []byte) {
	at := n.recent
	if n.recent = (span{}); n.attr.Size == 0 {
		at = span{start: r.next}
	}
	length := at.length + int64(len(data))
	if offset != at.length || offset != n.attr.Size || at.start+at.length != r.next || length > min(maxRecentFile, int64(len(r.ring))-1) {
		return
	}
	copy(r.ring, data[copy(r.ring[r.next%int64(len(r.ring)):], data):])
	r.next += int64(len(data))
	r.first = max(r.first, r.next-int64(len(r.ring)))
	n.recent = span{at.start, length}
}

// read returns what a file has from an offset on, as far as it fits, if all of the file is here.
func (r *recent) read(n *node, offset int64, into []byte) ([]byte, bool) {
	at := n.recent
	if at.length == 0 || at.length != n.attr.Size || at.start < r.first {
		return nil, false
	}
	into = into[:max(0, min(int64(len(into)), at.length-offset))]
	copy(into[copy(into, r.ring[(at.start+min(offset, at.length))%int64(len(r.ring)):]):], r.ring)
	return into, true
}

func (r *recent) isEmpty() bool { return r.first == r.next }

// clear gives the memory back.
func (r *recent) clear() {
	if !r.isEmpty() {
		r.first = r.next
		_ = unix.Madvise(r.ring, unix.MADV_DONTNEED)
	}
}
