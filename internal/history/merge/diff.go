package merge

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// An Edit replaces the bytes Start to End of one text by ReplStart to ReplEnd of another.
type Edit = lcs.Diff

const (
	// maxLines bounds the memory that a comparison takes. More lines than that, from the first difference to the last, are one edit.
	maxLines = 4 << 20
	// exactUpTo is how many differences the library finds before it gives up, and calls the middle one large edit.
	exactUpTo = 100
	// refinements is how often such a middle is compared again, and allRefinements how many are in all.
	refinements, allRefinements = 20, 1000
)

// Diff returns the edits of whole lines that turn before into after, in order,
// with at least a line between any two. Its time grows with the texts' size, and not with its square.
func Diff(before, after []byte) []Edit {
	head := commonHead(before, after)
	tail := commonTail(before[head:], after[head:])
	all := Edit{Start: head, End: len(before) - tail, ReplStart: head, ReplEnd: len(after) - tail}
	old, now := before[head:all.End], after[head:all.ReplEnd]
	switch {
	case len(old)+len(now) == 0:
		return nil
	case len(old) == 0 || len(now) == 0 || countLines(old)+countLines(now) > maxLines:
		return []Edit{all}
	}
	a, aStarts := split(old, head)
	b, bStarts := split(now, head)
	edits := compare(a, b)
	for i, e := range edits {
		edits[i] = Edit{Start: aStarts[e.Start], End: aStarts[e.End], ReplStart: bStarts[e.ReplStart], ReplEnd: bStarts[e.ReplEnd]}
	}
	return settle(before, after, edits)
}

// split returns the lines of a text that is at offset, where each starts, and where the last ends.
func split(text []byte, offset int) (lines []string, starts []int) {
	n := countLines(text) + 1
	lines, starts = make([]string, 0, n), make([]int, 0, n+1)
	for line := range strings.Lines(string(text)) {
		lines, starts = append(lines, line), append(starts, offset)
		offset += len(line)
	}
	return lines, append(starts, offset)
}

// compare returns edits that count in lines.
func compare(a, b []string) []Edit {
	edits := lcs.DiffLines(a, b)
	if differences(edits...) <= exactUpTo {
		return edits
	}
	r := refiner{a: a, b: b}
	var from pair
	for _, to := range append(anchors(a, b), pair{len(a), len(b)}) {
		r.refine(Edit{Start: from.a, End: to.a, ReplStart: from.b, ReplEnd: to.b}, refinements)
		from = pair{to.a + 1, to.b + 1}
	}
	return r.edits
}

func differences(edits ...Edit) (n int) {
	for _, e := range edits {
		n += e.End - e.Start + e.ReplEnd - e.ReplStart
	}
	return n
}

type refiner struct {
	a, b  []string
	edits []Edit
	spent int
}

// refine adds the edits that there are within a larger one.
func (r *refiner) refine(within Edit, depth int) {
	a, b := r.a[within.Start:within.End], r.b[within.ReplStart:within.ReplEnd]
	large := differences(within) > exactUpTo
	switch {
	case slices.Equal(a, b):
		return
	case len(a) == 0 || len(b) == 0 || large && r.spent == allRefinements:
		r.edits = append(r.edits, within)
		return
	case large:
		r.spent++
	}
	edits := lcs.DiffLines(a, b)
	gaveUp := differences(edits...) > exactUpTo
	for _, e := range edits {
		e = Edit{Start: within.Start + e.Start, End: within.Start + e.End, ReplStart: within.ReplStart + e.ReplStart, ReplEnd: within.ReplStart + e.ReplEnd}
		if gaveUp && depth > 0 && e != within && min(e.End-e.Start, e.ReplEnd-e.ReplStart) > 1 {
			r.refine(e, depth-1)
		} else {
			r.edits = append(r.edits, e)
		}
	}
}

// A pair is a line's number in two texts.
type pair struct{ a, b int }

// anchors returns the longest series of lines that each text has just once, and both in the same order.
func anchors(a, b []string) []pair {
	const unseen, repeated = -1, -2
	places := make(map[string]pair)
	for i, line := range a {
		if _, seen := places[line]; seen {
			i = repeated
		}
		places[line] = pair{i, unseen}
	}
	for i, line := range b {
		if p, seen := places[line]; seen && p.b == unseen {
			places[line] = pair{p.a, i}
		} else if seen {
			places[line] = pair{p.a, repeated}
		}
	}
	// ends[n] is the earliest end of a series of n+1 lines, and previous leads from there to its start.
	var ends []pair
	previous := make([]pair, len(a))
	for _, line := range a {
		p := places[line]
		if p.a < 0 || p.b < 0 {
			continue
		}
		n, _ := slices.BinarySearchFunc(ends, p.b, func(end pair, b int) int { return end.b - b })
		if n > 0 {
			previous[p.a] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, p)
		}
		ends[n] = p
	}
	for n := len(ends) - 1; n > 0; n-- {
		ends[n-1] = previous[ends[n].a]
	}
	return ends
}

// settle chooses one place for each insertion or deletion that repeated lines leave several: with
// the edit before it if the two make a replacement, and otherwise the last, where an append is.
func settle(before, after []byte, edits []Edit) (settled []Edit) {
	for i, e := range edits {
		if n := len(settled) - 1; n >= 0 {
			last := settled[n]
			text, start, end := moving(before, after, e)
			if gap := e.Start - last.End; gap == 0 || growth(e)*growth(last) < 0 && rises(text, start, end, gap) {
				e = Edit{Start: last.Start, End: e.End - gap, ReplStart: last.ReplStart, ReplEnd: e.ReplEnd - gap}
				settled = settled[:n]
			}
		}
		room := len(before) - e.End
		if i+1 < len(edits) {
			room = edits[i+1].Start - e.End
		}
		if text, start, end := moving(before, after, e); start < end {
			by := commonHead(text[start:], text[end:end+room])
			e = Edit{Start: e.Start + by, End: e.End + by, ReplStart: e.ReplStart + by, ReplEnd: e.ReplEnd + by}
		}
		settled = append(settled, e)
	}
	return settled
}

// growth is 1 for an insertion, -1 for a deletion, and 0 for a replacement.
func growth(e Edit) int { return min(e.ReplEnd-e.ReplStart, 1) - min(e.End-e.Start, 1) }

// moving returns where the lines are that an insertion or a deletion is made of. A replacement cannot move, and has none.
func moving(before, after []byte, e Edit) (text []byte, start, end int) {
	switch growth(e) {
	case 1:
		return after, e.ReplStart, e.ReplEnd
	case -1:
		return before, e.Start, e.End
	}
	return nil, 0, 0
}

// rises reports whether the lines from start to end can be taken out that many bytes earlier, with the same result.
func rises(text []byte, start, end, by int) bool {
	return by <= start && text[end-by-1] == '\n' && bytes.Equal(text[start-by:start], text[end-by:end])
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// stride is how many bytes are compared at once.
const stride = 1024

// commonHead returns the size of the whole lines that both texts start with.
func commonHead(a, b []byte) int {
	n, most := 0, min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return bytes.LastIndexByte(a[:n], '\n') + 1
}

// commonTail returns the size of the lines that both texts end with.
func commonTail(a, b []byte) int {
	i, j := len(a), len(b)
	for min(i, j) >= stride && bytes.Equal(a[i-stride:i], b[j-stride:j]) {
		i, j = i-stride, j-stride
	}
	for min(i, j) > 0 && a[i-1] == b[j-1] {
		i, j = i-1, j-1
	}
	if (i > 0 && a[i-1] != '\n') || (j > 0 && b[j-1] != '\n') {
		i += len(firstLine(a[i:]))
	}
	return len(a) - i
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}
