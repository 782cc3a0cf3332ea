package journal

// Others may fill the space that the user's files have left. So as much is set
// aside before they go, with some for an undo's own journal.

const leastReserve, mostReserve = 256 << 10, 32 << 20

type reserve struct {
	// owed is what it takes to bring the files back, and kept what has been asked of the store.
	owed, kept int64
	// found is what the project's earlier sandboxes had set aside.
	found int64
}

// owe notes that a step's file is about to give up its space, unless a link keeps that.
func (j *Journal) owe(s *step) {
	if n := len(j.linked) - 1; s.owed == 0 && s.precious && s.left.IsFile() && (n < 0 || j.linked[n].step != s.number) {
		s.owed = s.left.DiskSize + 512
		j.reserve.owed += s.owed
	}
}

// keepReserve asks for twice what is needed, so that it seldom has to.
func (j *Journal) keepReserve() {
	r := &j.reserve
	if j.options.Urgent || r.kept >= min(leastReserve+r.owed, mostReserve) {
		return
	}
	if r.kept == 0 {
		r.found = j.store.Reserved()
	}
	r.kept = max(r.found, min(leastReserve+2*r.owed, mostReserve))
	j.store.Reserve(r.kept)
}

func (j *Journal) trimReserve() {
	if r := &j.reserve; r.kept > 0 {
		r.kept = max(r.found, min(leastReserve+r.owed, mostReserve))
		j.store.Reserve(r.kept)
	}
}
