//go:build linux

package guest

import (
	"os"
	"sync"
)

// spared keeps a machine's kernel from ending the daemon when memory runs out.
var spared exemption

// An exemption is a process's oom_score_adj. Its children inherit that, so it is given up while
// a command starts. To correct the command's afterwards would be too late for what that had started.
type exemption struct {
	mu       sync.Mutex
	score    *os.File // nil until claimed
	starting int
}

func (e *exemption) claim() {
	e.score, _ = os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0)
	e.count(0)
}

// without calls start, so that a process which it starts is not exempt.
func (e *exemption) without(start func()) {
	e.count(1)
	defer e.count(-1)
	start()
}

func (e *exemption) count(starts int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.starting += starts; e.score == nil {
		return
	}
	score := "-1000"
	if e.starting > 0 {
		score = "0"
	}
	_, _ = e.score.WriteString(score)
}
