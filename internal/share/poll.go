package share

import (
	"maps"
	"slices"
	"time"
)

const (
	// pollEvery is the shortest pause between polls.
	pollEvery = 300 * time.Millisecond
	// idleAfter is how long a share must be quiet before it is polled less.
	idleAfter = 10 * time.Second
	// longestIdlePause bounds how stale idleness alone lets the guest's view become.
	longestIdlePause = 5 * time.Second
)

// pollPause is how long to rest after a poll that took so long. Polling gets a
// quarter of one processor at most, and a fiftieth when nothing is going on.
func pollPause(took, quiet time.Duration) time.Duration {
	pause := max(pollEvery, 3*took)
	if quiet >= idleAfter {
		pause = max(pause, min(49*took, longestIdlePause))
	}
	return pause
}

// poll looks often whether a poll is due, so that a guest's request ends a long rest.
func (r *watcher) poll() {
	var ended time.Time
	var took time.Duration
	for r.sleep(pollEvery) {
		var watches []*watch
		r.tell(func() {
			for _, f := range r.server.folders {
				r.sweep(f)
			}
			if time.Since(ended) >= pollPause(took, time.Since(r.active)) {
				watches = slices.Collect(maps.Keys(r.polled))
			}
		})
		if len(watches) > 0 {
			began := time.Now()
			r.rescanEach(watches)
			ended, took = time.Now(), time.Since(began)
		}
	}
}
