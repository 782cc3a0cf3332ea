// Package patch shows how a sandbox changed files, line by line. Names and
// content are the guest's: a File holds them as they are, and whatever prints
// one has to escape it.
package patch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/merge"
	"github.com/jetable/jetable/internal/history/receipt"
)

// MaxText is the size of the largest file whose lines are compared.
const MaxText = 8 << 20

// contextLines is how many unchanged lines surround a change.
const contextLines = 3

// A File is the difference that one change made.
type File struct {
	receipt.Change
	Hunks          []Hunk
	Added, Removed int
	// Binary says that the content differs and is not shown as lines.
	Binary bool
	// Mixed says that the lines include others' edits.
	Mixed bool
	// Note says why there are no lines, when that is not plain.
	Note string
}

// A Hunk is a run of changed lines with their context.
type Hunk struct {
	// Header is the "@@ -1,3 +1,4 @@" line.
	Header string
	Lines  []Line
}

// A Line has the Sign '+', '-' or ' '. Its Text ends in a newline unless the file does not.
type Line struct {
	Sign byte
	Text string
	// Old and New are its numbers, or zero on the side that lacks it.
	Old, New int
}

// Of compares the two sides of a change.
func Of(c receipt.Change) File {
	f := File{Change: c}
	if c.Kind == receipt.Renamed || c.Dir && !c.Old.IsFile() && !c.New.IsFile() {
		return f
	} else if c.Old.SameContent(c.New.Version) {
		return f
	}
	sizes := fmt.Sprintf("%s -> %s", sizeOf(c.Old), sizeOf(c.New))
	old, alone := c.Old.Version, true
	if max(c.Old.Size, c.New.Size) <= MaxText {
		old, alone = c.Alone()
	}
	f.Mixed = !alone
	before, oldErr := old.Bytes(MaxText + 1)
	after, newErr := c.New.Bytes(MaxText + 1)
	switch {
	case max(c.Old.Size, c.New.Size) > MaxText && errors.Is(cmp.Or(oldErr, newErr), journal.ErrUnread):
		f.Binary, f.Note = true, "too large to compare, "+sizes
	case oldErr != nil:
		f.Note = "cannot be read: " + oldErr.Error()
	case newErr != nil:
		f.Note = "cannot be read: " + newErr.Error()
	case isBinary(before) || isBinary(after):
		if f.Binary = !bytes.Equal(before, after) || len(before) > MaxText; f.Binary {
			f.Note = "binary, " + sizes
		}
	case len(before) > MaxText || len(after) > MaxText:
		f.Binary, f.Note = true, "too large to compare, "+sizes
	default:
		f.compare(before, after)
	}
	return f
}

func sizeOf(s receipt.Side) string {
	if !s.IsFile() {
		return "nothing"
	}
	return receipt.Bytes(s.Size)
}

// isBinary follows git, except that a shell would run a script with a NUL
// further down, and so one NUL must not keep it from being read.
func isBinary(data []byte) bool {
	start := data[:min(len(data), 8000)]
	nuls := bytes.Count(start, []byte{0})
	return nuls > 0 && !bytes.HasPrefix(start, []byte("#!")) && (nuls > 4 || len(bytes.ToValidUTF8(start, nil)) < len(start)-3 || len(start) < 64)
}

func (f *File) compare(before, after []byte) {
	var edits []udiff.Edit
	for _, e := range merge.Diff(before, after) {
		edits = append(edits, udiff.Edit{Start: e.Start, End: e.End, New: string(after[e.ReplStart:e.ReplEnd])})
	}
	unified, err := udiff.ToUnifiedDiff("", "", string(before), edits, contextLines)
	if err != nil {
		f.Note = "cannot be compared: " + err.Error()
		return
	}
	for _, h := range unified.Hunks {
		// The new side's position follows from the lines added and removed so far.
		oldStart, newStart := h.FromLine, h.FromLine+f.Added-f.Removed
		oldLine, newLine := oldStart, newStart
		var hunk Hunk
		for _, l := range h.Lines {
			line := Line{' ', l.Content, oldLine, newLine}
			switch l.Kind {
			case udiff.Delete:
				line.Sign, line.New = '-', 0
				oldLine++
				f.Removed++
			case udiff.Insert:
				line.Sign, line.Old = '+', 0
				newLine++
				f.Added++
			default:
				oldLine++
				newLine++
			}
			hunk.Lines = append(hunk.Lines, line)
		}
		hunk.Header = "@@ -" + span(oldStart, oldLine) + " +" + span(newStart, newLine) + " @@"
		f.Hunks = append(f.Hunks, hunk)
	}
}

func span(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start-1)
	case 1:
		return fmt.Sprint(start)
	}
	return fmt.Sprintf("%d,%d", start, end-start)
}
