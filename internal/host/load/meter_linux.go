package load

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// MeterPeriod is how often a Meter can be read at little cost.
const MeterPeriod = 250 * time.Millisecond

// A Meter follows some processes.
type Meter struct {
	pids  []int
	last  Usage
	files []string
}

// Read returns what they use now.
func (m *Meter) Read() Usage {
	var processor time.Duration
	for _, pid := range m.pids {
		_, used, _ := readStat("/proc/" + strconv.Itoa(pid) + "/stat")
		processor += used
	}
	if processor == m.last.Processor && m.files != nil { // what has not run has not grown
		return m.last
	}
	if m.files == nil {
		m.files = memoryFiles(m.pids)
	}
	m.last = Usage{Processor: processor}
	for _, pid := range m.pids {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		for line := range strings.Lines(string(status)) {
			if name, value, _ := strings.Cut(line, ":"); name == "RssAnon" || name == "VmSwap" || name == "VmPTE" {
				kib, _ := strconv.ParseInt(strings.Trim(value, " \tkB\n"), 10, 64)
				m.last.Memory += kib << 10
			}
		}
	}
	for _, path := range m.files {
		var file unix.Stat_t
		if unix.Stat(path, &file) == nil {
			m.last.Memory += file.Blocks * 512
		}
	}
	return m.last
}

// memoryFiles returns a path to each file that the processes have in memory alone. Its pages are used whether they are mapped or not.
func memoryFiles(pids []int) []string {
	paths, seen := []string{}, map[uint64]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*")
		for _, path := range descriptors {
			if target, _ := os.Readlink(path); !strings.HasPrefix(target, "/memfd:") {
				continue
			}
			var file unix.Stat_t
			if unix.Stat(path, &file) == nil && !seen[file.Ino] {
				paths, seen[file.Ino] = append(paths, path), true
			}
		}
	}
	return paths
}
