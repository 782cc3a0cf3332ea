package journal

import "github.com/jetable/jetable/internal/host/disk"

// Others may fill the space that the user's files have left. So as much is set
// aside before they go, with some for an undo's own journal.

const leastReserve, mostReserve = 256 << 10, 32 << 20

// entrySize is about what a file takes in a folder and in an undo's journal.
const entrySize = 512

type reserve struct {
	// owed is what it takes to bring the files back, and kept what has been asked of the store.
	owed, kept int64
	// found is what the project's earlier sandboxes had set aside.
	found int64
}

// owe notes that the file of someone else's at a step is about to give up its space, unless a link keeps that. It reports whether that is news.
func (j *Journal) owe(s *step) bool {
	n := len(j.linked) - 1
	if !s.left.IsFile() || !s.file.found || s.file.owed || n >= 0 && j.linked[n].step == s.number {
		return false
	}
	s.file.owed = true
	j.charge(s, s.left.DiskSize+entrySize)
	return true
}

func (j *Journal) charge(s *step, size int64) {
	s.owed += size
	j.reserve.owed += size
}

// repay takes off what is owed for a step the space that undoing it frees. A file that was only moved there frees none.
func (j *Journal) repay(s *step) {
	if s.left.IsFile() && (s.file.owed || !s.file.found) {
		s.file.owed = false
		j.charge(s, -min(s.owed, s.left.DiskSize))
	}
}

// keepReserve asks for twice what is owed, so that it seldom has to, or on a tight disk for little more. It reports whether it has that.
func (j *Journal) keepReserve() bool {
	r := &j.reserve
	if j.options.Urgent || r.kept >= min(leastReserve+r.owed, mostReserve) {
		return true
	}
	if r.kept == 0 {
		r.found = j.store.Reserved()
	}
	asked, needed := min(leastReserve+2*r.owed, mostReserve), min(r.owed+min(r.owed, leastReserve), mostReserve)
	if disk.Free(j.dir) < 4*asked {
		asked = max(needed, r.kept)
	}
	r.kept = j.store.Reserve(max(r.found, asked))
	return r.kept >= needed
}

func (j *Journal) trimReserve() {
	if r := &j.reserve; r.kept > 0 {
		r.kept = j.store.Reserve(max(r.found, min(leastReserve+r.owed, r.kept)))
	}
}
