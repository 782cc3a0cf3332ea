//go:build linux && platforms

package platforms

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// unbatched is a commit whose guest waited for the host at every change.
const unbatched = "47cb01d"

func init() { box.Also(box.BuiltAt(unbatched)) }

// churn prints a folder and two times for each round there. Asking for the free space waits until the host has all.
const churn = `grep -q kvm-clock /sys/devices/system/clocksource/*/available*; cp packages.tar /tmp
	for round in $(seq %d); do for dir in %s; do (
		cd $dir; a=$EPOCHREALTIME
		mkdir tree; tar xf /tmp/packages.tar -C tree; test $(cat tree/*/* | wc -l) = %d; rm -r tree; stat -f . >/dev/null
		echo $dir $a $EPOCHREALTIME
	) done done`

// BenchmarkShareWithKVM unpacks, reads and deletes small files, in machines that have an emulated computer's KVM.
func BenchmarkShareWithKVM(t *testing.B) {
	const files, rounds = 1000, 3
	c := newComputer(t).withKVM()
	c.copyIn(c.asRoot(`mkdir /opt/peer; tar -x -C "$_"`), filepath.Dir(box.ProgramAt(unbatched)), "jetable", "jetable-guest")
	c.user(fmt.Sprintf(`mkdir /tmp/source; cd /tmp/source
		for i in $(seq %d); do [ -d $((i / 20)) ] || mkdir $((i / 20)); printf '%%999s\n' $i >$((i / 20))/$i.js; done
		tar cf ~/project/packages.tar .`, files))
	// A start takes minutes here, so each program has one.
	measure := func(program string, dirs ...string) (medians []float64) {
		out := c.user(fmt.Sprintf("%s run --offline --memory 2G -- bash -ec '"+churn+"'", program, rounds, strings.Join(dirs, " "), files))
		t.Log(out)
		times := map[string][]float64{}
		for line := range strings.Lines(out) {
			var dir string
			var from, to float64
			if _, err := fmt.Sscan(line, &dir, &from, &to); err != nil {
				t.Fatal(out, err)
			}
			times[dir] = append(times[dir], to-from)
		}
		for _, dir := range dirs {
			medians = append(medians, slices.Sorted(slices.Values(times[dir]))[rounds/2])
		}
		return medians
	}
	ours, theirs := measure("jetable", ".", "/var/tmp"), measure("/opt/peer/jetable", ".")
	fmt.Printf("unpack, read and delete %d files: %.3g s, %.2f times %s, and %.2f times the guest's disk\n", files, ours[0], ours[0]/theirs[0], unbatched, ours[0]/ours[1])
}
