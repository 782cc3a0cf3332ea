//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/fixture/box"
)

// srt is Anthropic's process sandbox, the peer for start time.
func srt() string { return filepath.Join(box.Store(), "peers/node_modules/.bin/srt") }

func init() {
	needs = append(needs, func() error {
		if _, err := os.Stat(srt()); err == nil {
			return nil
		}
		install := exec.Command("npm", "install", "--prefix", filepath.Join(box.Store(), "peers"), "@anthropic-ai/sandbox-runtime")
		install.Stdout, install.Stderr = os.Stderr, os.Stderr
		return install.Run()
	})
}

func BenchmarkStart(t *testing.B) {
	b := box.New(t)
	ours := func() { b.Must("run", "--", "true") }
	theirs := func() {
		if r := b.Finish(b.HostCommand(srt(), "true")); r.Status != 0 {
			t.Fatal(r)
		}
	}
	medians(2, ours, theirs) // fill the host's caches
	times := medians(21, ours, theirs)
	figure{what: "jetable run -- true", unit: "s", ours: times[0].Seconds(), peer: "srt true", theirs: times[1].Seconds(), atMost: 2}.print()

	cold := medians(3, func() {
		m := bootBare(t, nil)
		m.Must("true")
		m.Kill()
	})
	figure{what: "jetable run -- true", unit: "s", ours: times[0].Seconds(), peer: "a cold boot", theirs: cold[0].Seconds()}.print()
}

func BenchmarkIdle(t *testing.B) {
	b := box.New(t)
	s := b.Start()
	time.Sleep(10 * time.Second)
	usage := func() (kib, ticks int) {
		for _, pid := range []int{s.Supervisor, s.Machine} {
			dir := "/proc/" + strconv.Itoa(pid)
			private, _ := strconv.Atoi(regexp.MustCompile(`Anonymous: +(\d+)`).FindStringSubmatch(b.Read(dir + "/smaps_rollup"))[1])
			_, stat, _ := strings.Cut(b.Read(dir+"/stat"), ") ")
			user, _ := strconv.Atoi(strings.Fields(stat)[11])
			system, _ := strconv.Atoi(strings.Fields(stat)[12])
			kib, ticks = kib+private, ticks+user+system
		}
		return kib, ticks
	}
	const seconds = 30
	_, before := usage()
	time.Sleep(seconds * time.Second)
	kib, after := usage()
	fmt.Printf("an idle sandbox, supervisor included: %d MiB of private memory, %.1f%% of a core\n", kib>>10, float64(after-before)/seconds)
}
