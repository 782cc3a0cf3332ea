//go:build linux

// Package slack lets the kernel be late in waking a process's threads. Whenever
// work resumes, Go's monitor thread naps for 20 µs fifty times over, and each nap
// costs an emulated machine as much as a request.
package slack

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Loosen gives slack to this process's threads, and so to those that they start.
func Loosen() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		_ = os.WriteFile("/proc/"+thread.Name()+"/timerslack_ns", []byte("4000000"), 0)
	}
}

// Without calls start, so that a process which it starts has the usual slack.
func Without(start func()) {
	const usual = 50 * time.Microsecond
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if had, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil && had > int(usual) {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(usual), 0, 0, 0)
		defer func() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(had), 0, 0, 0) }()
	}
	start()
}
