// Package hostmem says how much memory this computer can give a sandbox.
package hostmem

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

const (
	mib = 1 << 20
	// toStart is about what a machine and its supervisor use before the first command.
	toStart = 256 * mib
)

// Memory is in bytes. A zero means that the system does not say.
type Memory struct {
	// Total is the most that this process's group can ever have, and Free what it could get now.
	Total, Free int64
}

// Check refuses a machine that could never have its memory, or that cannot
// start now. Pages are taken as the guest uses them, so the rest need not be
// free. loaded is how much saved memory it starts with.
func (m Memory) Check(size, loaded int64) error {
	switch need := toStart + loaded; {
	case m.Total > 0 && size > m.Total:
		return fmt.Errorf("the sandbox cannot fit: it may use %d MiB of memory, and this computer allows %d MiB; give --memory %dM or less",
			size/mib, m.Total/mib, m.Share()/mib)
	case m.Free > 0 && m.Free < need:
		return fmt.Errorf("the sandbox cannot fit: it needs %d MiB of memory to start, and %d MiB are free; close some programs, or stop a sandbox that `jetable ls` lists",
			need/mib, m.Free/mib)
	}
	return nil
}

// Share is the most that one sandbox should have: three quarters, in round figures.
func (m Memory) Share() int64 {
	if m.Total == 0 {
		return math.MaxInt64
	}
	return max(m.Total/4*3/toStart, 1) * toStart
}

// fromFiles reads Linux's accounts of the computer, and of this process's control groups.
func fromFiles(root fs.FS) Memory {
	read := func(name string) string {
		data, _ := fs.ReadFile(root, name)
		return string(data)
	}
	info := read("proc/meminfo")
	m := Memory{Total: field(info, "MemTotal:") << 10, Free: (field(info, "MemAvailable:") + field(info, "SwapFree:")) << 10}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		group, unified := strings.CutPrefix(strings.TrimSpace(line), "0::")
		mount, limitFile, usedField := "sys/fs/cgroup", "memory.max", "anon"
		if _, old, ok := strings.Cut(group, ":memory:"); ok && !unified {
			group, mount, limitFile, usedField = old, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"
		} else if !unified {
			continue
		}
		for dir := path.Join(mount, path.Clean("/"+group)); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			if limit := field(read(path.Join(dir, limitFile)), ""); limit > 0 && limit < m.Total {
				stat := read(path.Join(dir, "memory.stat"))
				m.Total, m.Free = limit, min(m.Free, max(1, limit-field(stat, usedField)-field(stat, "shmem")))
			}
		}
	}
	return m
}

// field returns the number after name on one of text's lines, or 0.
func field(text, name string) int64 {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, name); ok && (name == "" || strings.HasPrefix(rest, " ")) {
			n, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(rest), " kB"), 10, 64)
			return n
		}
	}
	return 0
}
