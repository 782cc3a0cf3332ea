//go:build linux

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// Behind the process wall the share runs at the processor's own speed, as it does with KVM or on a Mac.

// fiveSteps prints the time before each step and after the last. Asking for the free space waits until the host has all.
const fiveSteps = `rm -rf work; mkdir work; cd work; git init -q; git config gc.auto 0
	step() { stat -f . > /dev/null; echo $EPOCHREALTIME; }
	step; for i in $(seq %d); do mkdir -p src/$i; tar xf %s -C src/$i --no-same-owner --no-same-permissions; done
	step; git add -A; git -c user.name=a -c user.email=a@a.test commit -qm all
	step; rm -rf src
	step; git checkout -q .
	step; rm -rf src
	step`

// BenchmarkNative unpacks Go's own sources, commits, deletes, checks out and deletes them.
func BenchmarkNative(t *testing.B) {
	t.Run("small", func(t *testing.B) { benchmarkNative(t, 1, 3) })
	t.Run("large", func(t *testing.B) { benchmarkNative(t, 10, 1) })
}

func benchmarkNative(t *testing.B, copies, rounds int) {
	host, sources := box.New(t), "cmd runtime net crypto"
	if testing.Short() {
		sources = "net"
	}
	var files int
	out := host.Host(`tar cf go.tar -C "$(go env GOROOT)/src" --mode=u+w ` + sources + "; tar tf go.tar | wc -l")
	if _, err := fmt.Sscan(out, &files); err != nil {
		t.Fatal(out, err)
	}
	files *= copies
	// For each side: the unpacking, the five steps, and the command, whose end stores the turn for undo.
	var times [2][3][]float64
	measure := func(side int, run func(string) string, archive string) {
		began := time.Now()
		out, at := run(fmt.Sprintf(fiveSteps, copies, archive)), make([]float64, 6)
		if _, err := fmt.Sscan(out, &at[0], &at[1], &at[2], &at[3], &at[4], &at[5]); err != nil {
			t.Fatal(out, err)
		}
		for i, took := range []float64{at[1] - at[0], at[5] - at[0], time.Since(began).Seconds()} {
			times[side][i] = append(times[side][i], took)
		}
	}
	for range rounds {
		b := box.New(t).Behind(settings.Process, "")
		sandbox := b.Start("--offline", "--share", host.Project+":ro")
		sandbox.Must("cp " + host.Project + "/go.tar /tmp")
		measure(0, sandbox.Must, "/tmp/go.tar")
		measure(1, host.Host, "../go.tar")
		host.Host("rm -rf work")
	}
	for i, f := range []figure{{what: "unpack", atMost: 5}, {what: "all five steps", atMost: 2}, {what: "the whole command"}} {
		f.what, f.unit, f.peer = fmt.Sprintf("%d files, %s", files, f.what), "s", "the host's disk"
		f.ours, f.theirs = median(times[0][i]), median(times[1][i])
		f.print()
	}
}

func median(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }

// readBeside prints the mean seconds of a read that has to ask the host, while nothing else
// happens, and during the first write to a large file, which saves that file for undo.
const readBeside = `python3 -c 'if 1:
	import os, subprocess, time
	fd = os.open("small", os.O_RDONLY)
	def reads(other):
		times = []
		while other.poll() is None:
			os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
			began = time.perf_counter(); os.pread(fd, 4096, 0); times.append(time.perf_counter() - began)
			time.sleep(0.005)
		assert other.returncode == 0
		return sum(times) / len(times)
	print(reads(subprocess.Popen(["sleep", "3"])), reads(subprocess.Popen(["sh", "-c", "echo changed 1<> large"])))'`

// BenchmarkReadBesideWrite shows that one slow request holds up no other.
func BenchmarkReadBesideWrite(t *testing.B) {
	for _, c := range []struct {
		name      string
		megabytes int
	}{{"small", sized(2000)}, {"large", sized(20000)}} {
		t.Run(c.name, func(t *testing.B) {
			b := box.New(t).Behind(settings.Process, "")
			b.Host(fmt.Sprintf("echo small > small; head -c %dMB /dev/urandom > large; sync large", c.megabytes))
			var idle, busy float64
			out := b.Start("--offline").Must(readBeside)
			if _, err := fmt.Sscan(out, &idle, &busy); err != nil {
				t.Fatal(out, err)
			}
			what := fmt.Sprintf("a small read during a write to a file of %d MB", c.megabytes)
			figure{what: what, unit: "ms", ours: 1000 * busy, peer: "idle", theirs: 1000 * idle, atMost: 2}.print()
		})
	}
}
