//go:build linux

package sharefs

import (
	"encoding/binary"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// notices tell the kernel, in order, what to drop from its caches. A notice can
// wait for a lock whose holder waits for the loop, so the loop only queues them.
type notices struct {
	device int
	wake   chan struct{}

	mu      sync.Mutex
	queue   []func()
	sending bool
}

func startNotices(device int) *notices {
	q := &notices{device: device, wake: make(chan struct{}, 1)}
	go func() {
		for range q.wake {
			for batch := q.take(); len(batch) > 0; batch = q.take() {
				for _, do := range batch {
					do()
				}
			}
		}
	}()
	return q
}

func (q *notices) take() []func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.queue
	q.queue, q.sending = nil, len(batch) > 0
	return batch
}

func (q *notices) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.sending && len(q.queue) == 0
}

// then runs do when the kernel has had all earlier notices.
func (q *notices) then(do func()) {
	q.mu.Lock()
	q.queue = append(q.queue, do)
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// attributes drops a node's attributes.
func (q *notices) attributes(n *node) {
	if n.lookups > 0 {
		q.send(newNotice(fuse.NOTIFY_INVAL_INODE, "", n.id, 1<<63, 0)) // a negative offset spares the pages
	}
}

// content drops a node's attributes and pages.
func (q *notices) content(n *node) {
	if n.recent = (span{}); n.lookups > 0 {
		q.send(contentNotice(n))
	}
}

func contentNotice(n *node) []byte { return newNotice(fuse.NOTIFY_INVAL_INODE, "", n.id, 0, 0) }

// name drops what the kernel knows of a name, and the listing that has it or lacks it.
func (q *notices) name(parent *node, name string) {
	if parent.lookups > 0 {
		q.send(newNotice(fuse.NOTIFY_INVAL_ENTRY, name+"\x00", parent.id, uint64(len(name))))
		q.content(parent)
	}
}

// deleted is name, and also tells those who watch the file itself.
func (q *notices) deleted(e *entry) {
	if e.node.lookups > 0 && len(e.node.names) == 0 {
		q.send(newNotice(fuse.NOTIFY_DELETE, e.name+"\x00", e.parent.id, e.node.id, uint64(len(e.name))))
	}
	q.name(e.parent, e.name)
}

func (q *notices) send(notice []byte) {
	q.then(func() { _, _ = unix.Write(q.device, notice) }) // fails when the kernel has nothing cached
}

// newNotice encodes a notice. In the kernel's structures, which are little-endian on
// both of our machines, a name's length and the padding after it make one word.
func newNotice(code int32, name string, words ...uint64) []byte {
	const headerSize = 16
	le := binary.LittleEndian
	notice := le.AppendUint32(nil, uint32(headerSize+8*len(words)+len(name)))
	notice = le.AppendUint64(le.AppendUint32(notice, uint32(-code)), 0)
	for _, word := range words {
		notice = le.AppendUint64(notice, word)
	}
	return append(notice, name...)
}
