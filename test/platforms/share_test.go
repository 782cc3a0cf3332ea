//go:build linux && platforms

package platforms

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// unbatched is a commit whose guest waited for the host at every change.
const unbatched = "47cb01d"

func init() { box.Also(box.BuiltAt(unbatched)) }

// BenchmarkShareWithKVM unpacks, reads and deletes small files, in machines that have an emulated computer's KVM.
func BenchmarkShareWithKVM(t *testing.B) {
	const files, rounds = 1000, 3
	c := newComputer(t).withKVM()
	c.copyIn(c.asRoot(`mkdir /opt/peer; tar -x -C "$_"`), filepath.Dir(box.ProgramAt(unbatched)), "jetable", "jetable-guest")
	c.user(fmt.Sprintf(`mkdir /tmp/source; cd /tmp/source
		for i in $(seq %d); do [ -d $((i / 20)) ] || mkdir $((i / 20)); printf '%%999s\n' $i >$((i / 20))/$i.js; done
		tar cf ~/project/packages.tar .`, files))
	// Asking for the free space waits until the host has all.
	const script = `%s run --offline -- bash -ec 'grep -q kvm-clock /sys/devices/system/clocksource/*/available*; cp packages.tar /tmp; cd %s; a=$EPOCHREALTIME
		mkdir tree; tar xf /tmp/packages.tar -C tree; test $(cat tree/*/* | wc -l) = %d; rm -r tree; stat -f . >/dev/null; echo $a $EPOCHREALTIME'`
	var times [3][]float64
	for range rounds {
		for i, side := range [][2]string{{"jetable", "."}, {"/opt/peer/jetable", "."}, {"jetable", "/var/tmp"}} {
			var from, to float64
			out := c.user(fmt.Sprintf(script, side[0], side[1], files))
			if _, err := fmt.Sscan(out, &from, &to); err != nil {
				t.Fatal(out, err)
			}
			times[i] = slices.Sorted(slices.Values(append(times[i], to-from)))
		}
	}
	ours := times[0][rounds/2]
	fmt.Printf("unpack, read and delete %d files: %.3g s, %.2f times %s, and %.2f times the guest's disk\n", files, ours, ours/times[1][rounds/2], unbatched, ours/times[2][rounds/2])
}
