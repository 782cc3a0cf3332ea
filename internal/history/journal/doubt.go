package journal

import "time"

// A crash can leave the folder ahead of the journal. A power cut can also leave it behind,
// since the folder is not synced. No program can set a change time, so that tells whose work a version is.

// A Period is a stretch of time.
type Period struct{ From, To time.Time }

// Has reports whether t is in it.
func (p Period) Has(t time.Time) bool { return !t.Before(p.From) && t.Before(p.To) }

const (
	// longestOperation is how long after its start an operation may still touch a file.
	longestOperation = 5 * time.Second
	// clockSlack is how far a file's times may lag behind the clock.
	clockSlack = 50 * time.Millisecond
)

// A sitting is one writer's steps, on a computer that has restarted since.
type sitting struct {
	Period
	// inodes are those that it found in the folder.
	inodes map[uint64]bool
}

// tear notes that the folder may have lost any of these steps' writes.
func tear(steps []*Entry) {
	if len(steps) == 0 {
		return
	}
	s := &sitting{Period{From: steps[0].Time.Time().Add(-clockSlack)}, map[uint64]bool{}}
	for _, e := range steps {
		if e.torn = s; e.Before.Exists {
			s.inodes[e.Before.ID.Inode] = true
		}
		if e.ended.After(s.To) {
			s.To = e.ended
		}
	}
	s.To = s.To.Add(1)
}

// Explains reports whether a version that was found later is the entry's doing, and not someone's edit.
// Where nothing was found, later.Changed may be that of the nearest folder above.
func (e *Entry) Explains(later Version) bool {
	for _, doubt := range e.doubts {
		if !later.Exists || later.IsDir() || doubt.Has(later.Changed) {
			return true
		}
	}
	return e.torn != nil && e.passedThrough(later) || e.After.Matches(later)
}

// passedThrough reports whether the path had that version at some point before After.
func (e *Entry) passedThrough(v Version) bool {
	if !v.Exists || v.IsDir() && !e.After.IsDir() {
		return e.torn.Has(v.Changed)
	}
	return !v.IsDir() && !v.Changed.After(e.ended) && (e.torn.Has(v.Changed) || e.torn.inodes[v.ID.Inode])
}

// Torn reports whether the computer has restarted since, so that the folder may have lost some of what After says.
func (e *Entry) Torn() bool { return e.torn != nil }

// InDoubt reports whether the writer may have done more than After says.
func (e *Entry) InDoubt() bool { return len(e.doubts) > 0 }
