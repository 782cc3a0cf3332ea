//go:build linux

// Package bench measures jetable beside its peers, in one run on one computer.
// It reports ratios and never fails on a time. Run it with `make bench`.
package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
)

// needs are what benchmarks want installed. Each adds its own from init.
var needs []box.Need

func TestMain(m *testing.M) {
	if flag.Parse(); flag.Lookup("test.bench").Value.String() == "" {
		os.Exit(m.Run())
	}
	box.Main(m, needs...)
}

// medians times each function in turn, rounds times over, so that all meet the same noise.
func medians(rounds int, functions ...func()) []time.Duration {
	times := make([][]time.Duration, len(functions))
	for range rounds {
		for i, function := range functions {
			start := time.Now()
			function()
			times[i] = append(times[i], time.Since(start))
		}
	}
	var middle []time.Duration
	for _, t := range times {
		slices.Sort(t)
		middle = append(middle, t[len(t)/2])
	}
	return middle
}

// A figure is one measurement beside a peer's.
type figure struct {
	what, unit string
	ours       float64
	peer       string
	theirs     float64
	// At most one of the targets for ours/theirs is set.
	atMost, atLeast float64
}

func (f figure) print() {
	ratio, verdict := f.ours/f.theirs, ""
	met := map[bool]string{true: "met", false: "MISSED"}
	if f.atMost > 0 {
		verdict = fmt.Sprintf("; target at most %g: %s", f.atMost, met[ratio <= f.atMost])
	} else if f.atLeast > 0 {
		verdict = fmt.Sprintf("; target at least %.1f: %s", f.atLeast, met[ratio >= f.atLeast])
	}
	fmt.Printf("%s: %.4g %s, %.2f times %s (%.4g %s)%s\n", f.what, f.ours, f.unit, ratio, f.peer, f.theirs, f.unit, verdict)
}
