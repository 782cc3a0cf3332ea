// Package merge compares texts by line, and joins two sets of changes to one.
// The texts are a guest's, so no content may make it slow. Where a change could
// be read in two ways, it refuses: a wrong merge is worse than none.
package merge

import (
	"bytes"
	"slices"
)

// Lines returns base with the changes that ours and theirs made to it. Changes
// to neighbouring lines merge, and one that both made is taken once.
//
// It refuses a text with a NUL, and these conflicts: both change a line
// differently, both insert different lines at one place, one inserts among
// lines that the other replaces or deletes, or one moves what the other deletes.
//
// A last line that lacks its newline is a whole line, and gets one if another comes to follow it.
func Lines(base, ours, theirs []byte) (merged []byte, ok bool) {
	switch {
	case isBinary(base) || isBinary(ours) || isBinary(theirs):
		return nil, false
	case bytes.Equal(base, ours):
		return slices.Clone(theirs), true
	case bytes.Equal(base, theirs) || bytes.Equal(ours, theirs):
		return slices.Clone(ours), true
	}
	newline := newlineOf(ours, theirs, base)
	head := min(commonHead(base, ours), commonHead(base, theirs))
	m := merger{base: ended(base[head:], newline), deleted: map[string]bool{}}
	m.out = append(make([]byte, 0, max(len(ours), len(theirs))), base[:head]...)
	a, b := changes(m.base, ended(ours[head:], newline)), changes(m.base, ended(theirs[head:], newline))

	// The last newline is as the side has it that appended, or else that changed it.
	last := ours
	if m.appends(b) && !m.appends(a) || m.appends(b) == m.appends(a) && isOpen(ours) == isOpen(base) {
		last = theirs
	}
	if !m.merge(a, b) {
		return nil, false
	}
	if !isOpen(last) {
		return m.out, true
	}
	if open, cut := bytes.CutSuffix(m.out, newline); cut {
		return open, true
	}
	return bytes.TrimSuffix(m.out, []byte{'\n'}), true
}

func isBinary(text []byte) bool { return bytes.IndexByte(text, 0) >= 0 }

// isOpen reports whether the last line lacks its newline.
func isOpen(text []byte) bool { return len(text) > 0 && text[len(text)-1] != '\n' }

func ended(text, newline []byte) []byte {
	if isOpen(text) {
		return slices.Concat(text, newline)
	}
	return text
}

// newlineOf returns the last newline of the first text that has one.
func newlineOf(texts ...[]byte) []byte {
	for _, text := range texts {
		if end := bytes.LastIndexByte(text, '\n'); end > 0 && text[end-1] == '\r' {
			return []byte("\r\n")
		} else if end >= 0 {
			break
		}
	}
	return []byte("\n")
}

// A change puts text in the place of the base's bytes from start to end.
type change struct {
	start, end int
	text       []byte
	// added is how many more lines it has than it replaces.
	added int
}

func (c change) inserts() bool { return c.start == c.end }
func (c change) deletes() bool { return len(c.text) == 0 }

func changes(base, side []byte) (all []change) {
	for _, e := range Diff(base, side) {
		text := side[e.ReplStart:e.ReplEnd]
		all = append(all, change{e.Start, e.End, text, countLines(text) - countLines(base[e.Start:e.End])})
	}
	return all
}

// A merger works through a base whose lines all end.
type merger struct {
	base, out []byte
	// done is how much of the base is dealt with.
	done int
	// deleted has the lines that both sides deleted, and written what only one wrote.
	deleted map[string]bool
	written [][]byte
}

func (m *merger) appends(side []change) bool {
	return len(side) > 0 && side[len(side)-1].start == len(m.base)
}

func (m *merger) merge(a, b []change) bool {
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && (b[0].start < a[0].start || b[0].start == a[0].start && b[0].end < a[0].end) {
			a, b = b, a
		}
		if len(b) == 0 {
			m.takeOwn(&a[0])
		} else if !m.step(&a[0], &b[0]) {
			return false
		}
		a, b = unfinished(a), unfinished(b)
	}
	m.out = append(m.out, m.base[m.done:]...)
	return !slices.ContainsFunc(m.written, func(text []byte) bool { return hasAny(text, m.deleted) })
}

func unfinished(side []change) []change {
	if len(side) > 0 && side[0].inserts() && side[0].deletes() {
		return side[1:]
	}
	return side
}

// step takes some of the two sides' next changes, of which x is the earlier. It reports false for a conflict.
func (m *merger) step(x, y *change) bool {
	switch {
	case x.deletes() && y.deletes() && y.start < x.end:
		end := min(x.end, y.end)
		note(m.deleted, m.base[y.start:end])
		m.take(x, end, 0)
		y.start = end
	case x.start == y.start && x.end == y.end:
		if !bytes.Equal(x.text, y.text) {
			return false
		}
		m.take(x, x.end, len(x.text))
		*y = change{}
	case x.end <= y.start:
		// Between two lines, each side's new ones may be counted to either. They must not come twice.
		if x.end == y.start && max(x.added, y.added) > 0 && hasAny(y.text, note(map[string]bool{}, x.text)) {
			return false
		}
		m.takeOwn(x)
	case y.inserts():
		// It is among x's lines, unless it starts as they do and may as well stand before them.
		passed := m.base[x.start:y.start]
		both := slices.Concat(passed, y.text)
		if !bytes.HasSuffix(both, passed) || both[len(y.text)-1] != '\n' {
			return false
		}
		y.start, y.end, y.text = x.start, x.start, both[:len(y.text)]
	case x.added == 0 && y.added == 0:
		// Both replace line for line, and have to agree where they meet.
		line, end := firstLine(x.text), x.start+len(firstLine(m.base[x.start:]))
		if x.start == y.start {
			if !bytes.HasPrefix(y.text, line) {
				return false
			}
			y.start, y.text = end, y.text[len(line):]
		}
		m.take(x, end, len(line))
	default:
		return false
	}
	return true
}

// take carries out c as far as end in the base and size in its text, and leaves the rest of it.
func (m *merger) take(c *change, end, size int) {
	m.out = append(append(m.out, m.base[m.done:c.start]...), c.text[:size]...)
	m.done, c.start, c.text = end, end, c.text[size:]
}

// takeOwn carries out a change that only one side made.
func (m *merger) takeOwn(c *change) {
	m.written = append(m.written, c.text)
	m.take(c, c.end, len(c.text))
}

// note adds to lines those of text that are not blank.
func note(lines map[string]bool, text []byte) map[string]bool {
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) > 0 {
			lines[string(line)] = true
		}
	}
	return lines
}

func hasAny(text []byte, lines map[string]bool) bool {
	for line := range bytes.Lines(text) {
		if lines[string(line)] {
			return true
		}
	}
	return false
}
