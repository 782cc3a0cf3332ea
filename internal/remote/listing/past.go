package listing

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/jetable/jetable/internal/history/journal"
)

// A Past says how a folder came to be as it is.
type Past struct {
	// Through is the mark up to which it tells.
	Through journal.Mark
	// Steps have rising marks.
	Steps []Step
}

// A Step is what some paths had become at a mark. A file whose content is not known has no Sum.
type Step struct {
	Mark journal.Mark
	// Aside says that no turn made them so: it is how the next step found them.
	Aside bool
	Listing
}

// The limits on a Past, beside those on each listing.
const (
	maxSteps       = 1 << 18
	maxPastEntries = 2 * MaxEntries
	maxPastBytes   = 2 * maxText
)

// Write sends Through, each step's mark, kind and listing, and a zero.
func (p Past) Write(w io.Writer) error {
	out := bufio.NewWriterSize(w, bufferSize)
	_, _ = out.Write(binary.AppendUvarint(nil, uint64(p.Through))) // Flush reports a failure
	for _, step := range p.Steps {
		kind := byte(0)
		if step.Aside {
			kind = 1
		}
		_, _ = out.Write(append(binary.AppendUvarint(nil, uint64(step.Mark)), kind))
		_ = step.Write(out)
	}
	_ = out.WriteByte(0)
	return out.Flush()
}

// ReadPast reads what Write sends, and nothing beyond it.
func ReadPast(r *bufio.Reader) (p Past, err error) {
	through, err := binary.ReadUvarint(r)
	if err != nil {
		return Past{}, err
	}
	p.Through = journal.Mark(min(through, math.MaxInt64))
	for last, count, text := uint64(0), 0, 0; len(p.Steps) <= maxSteps && count <= maxPastEntries && text <= maxPastBytes; {
		mark, err := binary.ReadUvarint(r)
		if err != nil {
			return Past{}, err
		} else if mark == 0 {
			return p, nil
		} else if mark <= last || mark > uint64(p.Through) {
			return Past{}, errors.New("its steps are out of order")
		}
		kind, err := r.ReadByte()
		if err != nil {
			return Past{}, err
		}
		l, err := Read(r)
		if err != nil {
			return Past{}, err
		}
		for _, e := range l {
			count, text = count+1, text+len(e.Path)+len(e.Target)
		}
		p.Steps, last = append(p.Steps, Step{journal.Mark(mark), kind != 0, l}), mark
	}
	return Past{}, ErrTooMany
}
