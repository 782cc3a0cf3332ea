// Package load says how busy this computer and its processes are, so that a
// program which is kept waiting is not taken for one that has hung.
package load

import (
	"os"
	"runtime"
	"time"
)

// Share is the part of a processor that a thread can expect now: 1, unless there is more work than processors.
func Share() float64 { return 1 / max(1, average()/float64(runtime.NumCPU())) }

// A State is what a process is doing.
type State int

// The states. What cannot be looked at is Busy.
const (
	Busy    State = iota // it works, or waits for a processor or a disk
	Idle                 // it has nothing to do
	Stopped              // by a signal or a debugger
)

// A sample describes all the threads of a process.
type sample struct {
	runnable, onDisk, stopped bool
	used                      time.Duration
}

// idleBelow is the part of a processor that timers and housekeeping may take.
const idleBelow = 0.05

// Watch returns a function that says what a child process has done since the last call.
// The child may be waiting for this process, so it is Idle only if both are.
func Watch(pid int) func() State {
	var last time.Time
	var used time.Duration
	return func() State {
		child, ok := look(pid)
		self, _ := look(os.Getpid()) // which is runnable, since it looks
		spent, passed, first := child.used+self.used-used, time.Since(last), last.IsZero()
		used, last = child.used+self.used, time.Now()
		switch {
		case child.stopped:
			return Stopped
		case !ok, first, child.runnable, child.onDisk, self.onDisk, spent.Seconds() > idleBelow*passed.Seconds():
			return Busy
		}
		return Idle
	}
}

// A Usage is what some processes have of this computer.
type Usage struct {
	// Processor is their time since they started.
	Processor time.Duration
	// Memory is the bytes that are theirs alone: not the pages of a file that they only read.
	Memory int64
}

// NewMeter follows these processes.
func NewMeter(pids ...int) *Meter { return &Meter{pids: pids} }
