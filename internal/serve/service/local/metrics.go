package local

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

// A guest is sampled only when a client asks, since a command is dear in an emulated one.
const (
	samplePeriod   = time.Second
	samplesKept    = 720
	samplePatience = 30 * time.Second
	maxReport      = 16 << 10
)

// report prints the processors' times twice, so that even a first sample has a rate.
const report = `read -r before </proc/stat; sleep 0.1; read -r after </proc/stat
echo "before $before"; echo "after $after"; cat /proc/meminfo; stat -f -c 'disk %S %b %f' /`

type ticks struct{ busy, all int64 }

type sample struct {
	service.Sample
	ticks ticks
}

// Metrics implements service.Backend.
func (b *Backend) Metrics(ctx context.Context, id string) (all []service.Sample, err error) {
	s, err := b.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	var last sample
	b.mu.Lock()
	e := b.sandboxes[id]
	if e != nil && len(e.samples) > 0 {
		last = e.samples[len(e.samples)-1]
	}
	b.mu.Unlock()
	if e == nil {
		return nil, service.NoSandbox(id)
	}
	var fresh []sample
	if s.State == service.Running && time.Since(last.Time) >= samplePeriod {
		text, err := b.askReport(ctx, id)
		if err != nil {
			return nil, b.explain(ctx, id, err)
		}
		now := parseReport(text, last.ticks)
		now.Time, now.CPUs = time.Now(), s.CPUs
		fresh = append(fresh, now)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	e.samples = append(e.samples[max(0, len(e.samples)+len(fresh)-samplesKept):], fresh...)
	for _, each := range e.samples {
		all = append(all, each.Sample)
	}
	return all, nil
}

func (b *Backend) askReport(ctx context.Context, id string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, samplePatience, service.Conflict.Errorf("sandbox %s did not say what it uses", id))
	defer cancel()
	var text reportWriter
	_, err := sandbox.Run(ctx, b.host.Named(id), sandbox.Command{Exec: wire.Exec{Args: []string{"/bin/sh", "-c", report}, Dir: "/", Chore: true}, Stdout: &text})
	return string(text), err
}

type reportWriter []byte

func (w *reportWriter) Write(p []byte) (int, error) {
	if len(*w)+len(p) > maxReport {
		return 0, errors.New("the report is too long")
	}
	*w = append(*w, p...)
	return len(p), nil
}

// parseReport takes the processors' rate since the ticks of an earlier sample, where it can.
// What the guest leaves out is 0, and nothing is negative.
func parseReport(text string, since ticks) (s sample) {
	lines := map[string][8]int64{}
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(line, " ")
		var numbers [8]int64
		for i, word := range strings.Fields(strings.TrimPrefix(rest, "cpu")) {
			if n, err := strconv.ParseUint(word, 10, 40); err == nil && i < len(numbers) {
				numbers[i] = int64(n)
			}
		}
		lines[name] = numbers
	}
	count := func(times [8]int64) (t ticks) {
		for _, n := range times {
			t.all += n
		}
		t.busy = t.all - times[3] - times[4] // idle, and waiting for the disk
		return t
	}
	if s.ticks = count(lines["after"]); since.all == 0 || since.all >= s.ticks.all { // or it has booted again
		since = count(lines["before"])
	}
	s.CPU = min(max(100*float64(s.ticks.busy-since.busy)/float64(cmp.Or(s.ticks.all-since.all, 1)), 0), 100)
	s.MemoryTotal, s.MemoryCache = lines["MemTotal:"][0]<<10, lines["Cached:"][0]<<10
	s.MemoryUsed = max(0, s.MemoryTotal-lines["MemAvailable:"][0]<<10)
	disk := lines["disk"]
	block := min(disk[0], 1<<20)
	s.DiskTotal, s.DiskUsed = block*disk[1], block*max(0, disk[1]-disk[2])
	return s
}
