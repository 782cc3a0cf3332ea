//go:build linux

package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/test/fixture/box"
)

// srt is Anthropic's process sandbox, the peer for start time.
func srt() string { return peerProgram("srt") }

func init() { needs = append(needs, npmPeer("srt", "@anthropic-ai/sandbox-runtime")) }

func BenchmarkStart(t *testing.B) {
	b := box.New(t)
	ours := func() { b.Must("run", "--", "true") }
	b.Must("run", "--isolation", "container", "--", "true") // which copies out the files that podman runs
	all := []func(){ours, onHost(t, b, srt(), "true"), onHost(t, b, podmanRun(t, b)...)}
	medians(2, all...) // fill the host's caches
	times := medians(21, all...)
	figure{what: "jetable run -- true", unit: "s", ours: times[0].Seconds(), peer: "srt true", theirs: times[1].Seconds(), atMost: 1}.print()
	figure{what: "jetable run -- true", unit: "s", ours: times[0].Seconds(), peer: "podman run", theirs: times[2].Seconds(), atMost: 1.2}.print()

	cold := medians(3, func() {
		m := bootBare(t, nil)
		m.Must("true")
		m.Kill()
	})
	figure{what: "jetable run -- true", unit: "s", ours: times[0].Seconds(), peer: "a cold boot", theirs: cold[0].Seconds()}.print()
}

// BenchmarkStartAtScale shows that a start does not grow with the project, or with the receipts of earlier ones.
func BenchmarkStartAtScale(t *testing.B) {
	empty, large, old := box.New(t), box.New(t), box.New(t)
	large.Host(`for a in $(seq 70); do for b in $(seq 20); do
		mkdir -p $a/$b; for c in $(seq 50); do echo $a $b $c >$a/$b/$c; done
	done; done; git init -q; git add .; git -c gc.auto=0 commit -qm all; sync`)
	for range 1000 {
		w, err := receipt.Create(old.Dirs().Receipts(), receipt.Header{Sandbox: "old", Project: old.Project})
		if err != nil {
			t.Fatal(err)
		}
		w.Record(event.Event{Exit: &event.Exit{}})
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
	}
	var starts []func()
	for _, b := range []*box.Box{empty, large, old} {
		starts = append(starts, func() { b.Must("run", "--", "true") })
	}
	medians(2, starts...)
	times := medians(15, starts...)
	for i, what := range []string{"a start on 70,000 files", "a start after 1,000 receipts"} {
		figure{what: what, unit: "s", ours: times[i+1].Seconds(), peer: "one in an empty folder", theirs: times[0].Seconds()}.print()
	}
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
