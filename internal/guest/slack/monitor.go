//go:build linux

package slack

import (
	"os"
	"slices"
	"strconv"
)

// LoosenMonitor gives much more slack to Go's monitor, the first thread that the
// runtime starts, which otherwise moves a busy goroutine to another thread every
// 10 ms. The caller needs a processor for each goroutine that may block in a system call.
func LoosenMonitor() {
	entries, _ := os.ReadDir("/proc/self/task")
	var threads []int
	for _, entry := range entries {
		if thread, err := strconv.Atoi(entry.Name()); err == nil {
			threads = append(threads, thread)
		}
	}
	if slices.Sort(threads); len(threads) > 1 && threads[0] == os.Getpid() {
		_ = os.WriteFile("/proc/"+strconv.Itoa(threads[1])+"/timerslack_ns", []byte("100000000"), 0)
	}
}
