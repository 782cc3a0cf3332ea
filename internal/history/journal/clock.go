package journal

import (
	"sync/atomic"
	"time"
)

// A Mark is a moment in history: nanoseconds since 1970. Zero is the beginning.
type Mark int64

// Time returns the moment as a time.
func (m Mark) Time() time.Time { return time.Unix(0, int64(m)) }

// latest is the last moment that this process has given out or read of.
var latest atomic.Int64

// Now is the time, but always later than any that a journal of this process has seen, even if the clock is set back.
func Now() Mark {
	for {
		last := latest.Load()
		if next := max(last+1, time.Now().UnixNano()); latest.CompareAndSwap(last, next) {
			return Mark(next)
		}
	}
}

func (m Mark) witness() {
	for last := latest.Load(); last < int64(m) && !latest.CompareAndSwap(last, int64(m)); last = latest.Load() {
	}
}
