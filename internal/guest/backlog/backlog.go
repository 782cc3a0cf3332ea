// Package backlog holds the latest output of a command for any number of readers.
package backlog

import (
	"bytes"
	"sync"

	"github.com/jetable/jetable/internal/wire"
)

// overhead is counted for each chunk, so that many small ones are limited too.
const overhead = 48

// A Chunk is what a command wrote at once.
type Chunk struct {
	Kind wire.Kind
	Data []byte
}

// A Log drops its oldest chunks to keep to its limit. A reader misses none: the writer waits for it.
type Log struct {
	limit int

	mu      sync.Mutex
	changed sync.Cond
	chunks  []Chunk
	first   int // the number of chunks[0]
	size    int
	dropped int64
	readers map[*Reader]struct{}
	closed  bool
}

// New returns a log of about limit bytes.
func New(limit int) *Log {
	l := &Log{limit: limit, readers: map[*Reader]struct{}{}}
	l.changed.L = &l.mu
	return l
}

// Add appends a copy of data.
func (l *Log) Add(kind wire.Kind, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.size > l.limit {
		if l.oldestIsAwaited() {
			l.changed.Wait()
			continue
		}
		n := len(l.chunks[0].Data)
		l.chunks[0] = Chunk{}
		l.chunks, l.first, l.size, l.dropped = l.chunks[1:], l.first+1, l.size-n-overhead, l.dropped+int64(n)
	}
	l.chunks, l.size = append(l.chunks, Chunk{kind, bytes.Clone(data)}), l.size+len(data)+overhead
	l.changed.Broadcast()
}

func (l *Log) oldestIsAwaited() bool {
	for r := range l.readers {
		if r.next == l.first {
			return true
		}
	}
	return false
}

// Close says that no more will be added.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.changed.Broadcast()
}

// Size returns the memory that the log holds, and the bytes that it has dropped.
func (l *Log) Size() (held int, dropped int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size, l.dropped
}

// A Reader is a place in a log. It must be closed.
type Reader struct {
	log  *Log
	next int
}

// Reader returns a reader of what is added from now on, and if all is set of what is held too.
func (l *Log) Reader(all bool) *Reader {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &Reader{log: l, next: l.first}
	if !all {
		r.next += len(l.chunks)
	}
	l.readers[r] = struct{}{}
	return r
}

// Next waits for a chunk, and joins to it those of its kind that follow, as far as they fit in a frame.
// It returns false at the end of the log, or once the reader is closed.
func (r *Reader) Next() (Chunk, bool) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		_, open := l.readers[r]
		if open && r.next < l.first+len(l.chunks) {
			break
		}
		if !open || l.closed {
			return Chunk{}, false
		}
		l.changed.Wait()
	}
	defer l.changed.Broadcast()
	unread := l.chunks[r.next-l.first:]
	joined := Chunk{Kind: unread[0].Kind}
	for i, chunk := range unread {
		if chunk.Kind != joined.Kind || i > 0 && len(joined.Data)+len(chunk.Data) > wire.MaxFrame {
			break
		}
		joined.Data = append(joined.Data, chunk.Data...)
		r.next++
	}
	return joined, true
}

// Close lets the writer go on without this reader.
func (r *Reader) Close() {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	delete(r.log.readers, r)
	r.log.changed.Broadcast()
}
