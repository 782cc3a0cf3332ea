//go:build linux

package sharefs

import (
	"testing"

	"golang.org/x/sys/unix"
)

// play has requests come after as many reads as gap says, and returns how many were caught, and the reads wasted.
func play(e *eagerness, requests int, gap func(request int) int) (caught, wasted int) {
	for i := range requests {
		reads := 0
		_, errno := e.next(func() (int, unix.Errno) {
			if reads++; reads < gap(i) {
				return 0, unix.EAGAIN
			}
			return 1, 0
		})
		if errno == 0 {
			caught++
		} else {
			wasted += reads
		}
	}
	return caught, wasted
}

func TestTheLoopStaysAwakeOnlyWhileThatPays(t *testing.T) {
	const requests = 1000
	e := &eagerness{allowed: true, credit: -restFor}
	mostlyQuick := func(i int) int { return 10 + i%10/9*eagerTries }
	if caught, _ := play(e, requests, mostlyQuick); caught < requests*8/10 {
		t.Errorf("caught %d requests of a run", caught)
	}
	if _, wasted := play(e, requests, func(int) int { return 2 * eagerTries }); wasted > requests*eagerTries/20 {
		t.Errorf("wasted %d reads on a slow program", wasted)
	}
	if caught, _ := play(e, requests, mostlyQuick); caught < requests*8/10 {
		t.Errorf("caught %d requests of the next run", caught)
	}
	if caught, wasted := play(&eagerness{}, requests, mostlyQuick); caught+wasted > 0 {
		t.Error("stayed awake without leave")
	}
}
