//go:build linux

package guest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

// usage counts the programs' own time, since on a slow machine the kernel's is never quite still.
func usage() (func(wire.Stream), error) {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return nil, err
	}
	var user, nice time.Duration
	if _, err := fmt.Sscanf(string(stat), "cpu %d %d", &user, &nice); err != nil {
		return nil, err
	}
	u := wire.Usage{Busy: (user + nice) * 10 * time.Millisecond}
	for _, device := range []string{interfaceName, "lo"} {
		text, _ := os.ReadFile("/sys/class/net/" + device + "/statistics/rx_packets")
		packets, _ := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
		u.Packets += packets
	}
	return func(stream wire.Stream) { _ = wire.Send(stream, u) }, nil
}
