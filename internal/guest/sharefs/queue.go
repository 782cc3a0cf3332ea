//go:build linux

package sharefs

import (
	"slices"
	"time"

	"github.com/jetable/jetable/internal/wire/fsproto"
)

// Debts wait a moment before they are sent, so that many share a write to the
// stream, and so that a file's content, mode and times go in the request that makes it.

const (
	batchBytes = 256 << 10
	// Past either of these, programs wait until the host has caught up by half.
	maxDebts, maxOwedBytes = 1024, 16 << 20
	// Buffers for data are used again, within these bounds.
	maxSpares, maxSpareSize = 64, 64 << 10
)

func (h *host) unsent() []*debt { return h.debts[h.sent:] }

// enqueue copies the request's data, which is in the loop's buffer.
func (h *host) enqueue(d *debt) {
	data := d.req.Data
	d.req.Data, d.node.unsent, h.debts = nil, d, append(h.debts, d)
	h.extend(d, data)
}

func (h *host) extend(d *debt, data []byte) {
	if last := len(h.spares) - 1; d.req.Data == nil && len(data) > 0 && last >= 0 {
		d.req.Data, h.spares = h.spares[last], h.spares[:last]
	}
	d.req.Data = append(d.req.Data, data...)
	h.unsentBytes, h.owedBytes = h.unsentBytes+len(data), h.owedBytes+len(data)
}

// amend makes a write or a change of attributes part of its file's last debt, which may be nil, if that has the same outcome.
func (h *host) amend(d *debt, req *fsproto.Request) bool {
	if d == nil || d.node.attr.Type() != fsproto.TypeFile {
		return false
	}
	to := &d.req
	const times = fsproto.FlagAtime | fsproto.FlagMtime
	makes := to.Op == fsproto.OpCreate
	switch {
	case req.Op == fsproto.OpWrite:
		follows := req.Offset == to.Offset+int64(len(to.Data)) && len(to.Data)+len(req.Data) <= fsproto.MaxData
		alike := makes && to.Flags&times == 0 || to.Op == req.Op && (to.Flags^req.Flags)&fsproto.FlagAppend == 0
		if !follows || !alike {
			return false
		}
		h.extend(d, req.Data)
	case !makes || req.Flags&fsproto.FlagSize != 0 && to.Flags&times != 0:
		return false
	default:
		if to.Flags |= req.Flags & times; req.Flags&fsproto.FlagMode != 0 {
			to.Mode = fsproto.TypeFile | req.Mode&0o777
		}
		if req.Flags&fsproto.FlagAtime != 0 {
			to.Atime = req.Atime
		}
		if req.Flags&fsproto.FlagMtime != 0 {
			to.Mtime = req.Mtime
		}
	}
	// The host stamps files in the order of the requests, and make goes by that.
	if queue := h.unsent(); queue[len(queue)-1] != d {
		i := slices.Index(queue, d)
		copy(queue[i:], queue[i+1:])
		queue[len(queue)-1] = d
	}
	return true
}

// pin keeps the debts so far in their order, since a folder's mode and time must follow what is made in it.
func (h *host) pin() {
	for _, d := range h.unsent() {
		d.node.unsent = nil
	}
}

// dispatch encodes all unsent debts but the last so many.
func (h *host) dispatch(but int) {
	for ; h.sent < len(h.debts)-but; h.sent++ {
		d := h.debts[h.sent]
		h.post(&d.req)
		if d.node.unsent == d {
			d.node.unsent = nil
		}
		if data := d.req.Data; data != nil && cap(data) <= maxSpareSize && len(h.spares) < maxSpares {
			h.spares = append(h.spares, data[:0])
		}
		d.size, d.req.Data = len(d.req.Data), nil
		h.unsentBytes -= d.size
	}
}

// pace follows each of the kernel's requests. It sends a batch when there is one, and waits if the host is far behind.
func (h *host) pace() {
	switch unsent := len(h.unsent()); {
	case unsent == 0 && len(h.out) == 0:
		h.passed = 0
	case h.passed == 0:
		h.passed, h.since = 1, time.Now()
	case len(h.debts) > maxDebts || h.owedBytes > maxOwedBytes:
		h.await(len(h.debts) / 2)
	case h.passed > maxPassed || h.unsentBytes > batchBytes:
		h.dispatch(min(max(unsent-1, 0), 1)) // the last may have more to come, unless it is all there is
		h.push()
		h.passed = 0
	case time.Since(h.since) > maxAge:
		h.dispatch(0)
		h.push()
		h.passed = 0
	default:
		h.passed++
	}
}
