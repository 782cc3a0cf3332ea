package load

import (
	"encoding/binary"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

func average() float64 {
	raw, _ := unix.SysctlRaw("vm.loadavg") // three uint32, padding, and their scale as an int64
	if len(raw) < 24 {
		return 0
	}
	return float64(binary.NativeEndian.Uint32(raw)) / float64(max(1, binary.NativeEndian.Uint64(raw[16:])))
}

// look asks ps, since only a program with its entitlement may see another's threads.
func look(pid int) (s sample, ok bool) {
	text, _ := exec.Command("/bin/ps", "-o", "state=", "-o", "time=", "-p", strconv.Itoa(pid)).Output()
	var state string
	var minutes int
	var seconds float64
	if _, err := fmt.Sscanf(string(text), "%s %d:%f", &state, &minutes, &seconds); err != nil {
		return s, false
	}
	used := time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second))
	return sample{runnable: state[0] == 'R', onDisk: state[0] == 'U', stopped: state[0] == 'T', used: used}, true
}
