//go:build linux

package sharefs

import "golang.org/x/sys/unix"

// A program that works through many files sends its next request a moment after
// each answer. Putting a processor to sleep and waking it costs a machine more
// than that moment, so the loop stays awake for as long as this pays.

const (
	// eagerTries is how often the loop looks for the next request. Being a count,
	// it lasts some milliseconds under emulation, and a twentieth of that without.
	eagerTries = 1500
	maxCredit  = 16
	missCost   = 4  // in hits
	restFor    = 32 // requests, once the credit is spent
)

// eagerness keeps the score of staying awake.
type eagerness struct {
	allowed bool
	credit  int
}

// next reads the request that follows an answer, or fails with EAGAIN.
func (e *eagerness) next(read func() (int, unix.Errno)) (int, unix.Errno) {
	if !e.allowed {
		return 0, unix.EAGAIN
	}
	if e.credit <= 0 {
		e.credit++
		return 0, unix.EAGAIN
	}
	for range eagerTries {
		if n, errno := read(); errno != unix.EAGAIN {
			e.credit = min(e.credit+1, maxCredit)
			return n, errno
		}
	}
	if e.credit -= missCost; e.credit <= 0 {
		e.credit = -restFor
	}
	return 0, unix.EAGAIN
}
