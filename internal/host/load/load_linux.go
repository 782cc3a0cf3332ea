package load

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func average() (tasks float64) {
	text, _ := os.ReadFile("/proc/loadavg")
	_, _ = fmt.Sscan(string(text), &tasks)
	return tasks
}

func look(pid int) (s sample, ok bool) {
	dir := "/proc/" + strconv.Itoa(pid)
	_, s.used, ok = readStat(dir + "/stat")
	threads, _ := filepath.Glob(dir + "/task/*/stat")
	for _, thread := range threads {
		switch state, _, _ := readStat(thread); state {
		case "R":
			s.runnable = true
		case "D":
			s.onDisk = true
		case "T", "t":
			s.stopped = true
		}
	}
	return s, ok
}

// readStat reads a file of proc_pid_stat(5).
func readStat(path string) (state string, used time.Duration, ok bool) {
	text, _ := os.ReadFile(path)
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	if len(fields) < 13 {
		return "", 0, false
	}
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return fields[0], time.Duration(user+system) * 10 * time.Millisecond, true
}
