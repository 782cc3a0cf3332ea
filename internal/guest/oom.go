//go:build linux

package guest

import (
	"fmt"
	"os"
	"strings"
)

const outOfMemory = "the sandbox ran out of memory, and a program in it was killed; give it more with --memory"

// oomKills counts the programs that were killed because the sandbox's memory ran out.
// It is 0 behind a wall that has no memory of its own.
func (d *daemon) oomKills() (kills int) {
	var files []string
	switch {
	case d.enclosure == nil:
		files = []string{"/proc/vmstat"}
	case d.enclosure.Limited: // either version of control groups
		files = []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"}
	}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if _, count, found := strings.Cut(string(text), "\noom_kill "); found {
			_, _ = fmt.Sscan(count, &kills)
		}
	}
	return kills
}
