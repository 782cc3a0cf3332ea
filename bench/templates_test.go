//go:build linux

package bench

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

const buildTemplate = `
import { Template, waitForPort } from 'e2b'
await Template.build(Template().fromBaseImage().runCmd('head -c 20M /dev/urandom >data').setStartCmd('python3 -m http.server 8000', waitForPort(8000)), 'built')`

func BenchmarkServeTemplate(t *testing.B) {
	for pool, how := range []string{"with no pool", "from the pool"} {
		s := sdk.Serve(t, box.New(t), "--pool", strconv.Itoa(pool))
		s.Run(t, buildTemplate)
		creators, times, made := []func() float64{creator(t, s, "built"), creator(t, s, "base")}, [2][]float64{}, 0
		for range 2 + orFewer(11) {
			for i, create := range creators {
				s.AwaitPool(t, pool) // so that neither shares the processors with a filling
				box.Await(t, "the template's pool", func() bool { return strings.Count(s.Log(), "a sandbox of a template is ready") >= pool*made })
				time.Sleep(time.Second)
				if times[i] = append(times[i], create()); i == 0 {
					made++
				}
			}
		}
		median := func(times []float64) float64 { return slices.Sorted(slices.Values(times[2:]))[len(times[2:])/2] } // two fill the caches
		figure{what: "SDK create to first output, of a built template, " + how, unit: "s", ours: median(times[0]), peer: "base", theirs: median(times[1]), atMost: 1.2}.print()
	}
}
