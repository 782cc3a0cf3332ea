package computer

import (
	"bufio"
	"os"
	"slices"
	"strings"
)

// Boot changes when the computer restarts.
func Boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

func processor() (description string) {
	f, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return ""
	}
	defer f.Close()
	lasting := []string{"model name", "stepping", "microcode", "flags", "CPU implementer", "CPU part", "Features"}
	for lines := bufio.NewScanner(f); lines.Scan() && lines.Text() != ""; { // the first processor's
		if key, _, _ := strings.Cut(lines.Text(), ":"); slices.Contains(lasting, strings.TrimSpace(key)) {
			description += lines.Text() + "\n"
		}
	}
	return description
}
