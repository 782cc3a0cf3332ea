package load

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// MeterPeriod is how often a Meter can be read at little cost.
const MeterPeriod = 2 * time.Second

// A Meter follows some processes.
type Meter struct{ pids []int }

// Read returns what they use now. Here that includes the pages which they share.
func (m *Meter) Read() (u Usage) {
	args := []string{"-o", "rss=", "-o", "time="}
	for _, pid := range m.pids {
		args = append(args, "-p", strconv.Itoa(pid))
	}
	text, _ := exec.Command("/bin/ps", args...).Output()
	for line := range strings.Lines(string(text)) {
		var kib, minutes int64
		var seconds float64
		if _, err := fmt.Sscanf(strings.TrimSpace(line), "%d %d:%f", &kib, &minutes, &seconds); err == nil {
			u.Memory += kib << 10
			u.Processor += time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second))
		}
	}
	return u
}
