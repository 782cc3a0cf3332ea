//go:build linux

package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

const noisyKey = "e2b_0123456789abcdef0123456789abcdef01234567"

// Two sandboxes each for processors, memory and disk.
const burn = `
import { Sandbox } from 'e2b'
const burners = [
  'yes >/dev/null & yes >/dev/null',
  'while :; do head -c 1G /dev/zero | tail >/dev/null; done',
  'while :; do dd if=/dev/zero of=large bs=8M count=128 conv=fsync; done',
]
const all = []
while (all.length < 2 * burners.length) all.push(await Sandbox.create({ timeoutMs: 3600_000 }))
for (const [i, sandbox] of all.entries()) {
  await (await sandbox.commands.run(burners[i % burners.length], { background: true, timeoutMs: 0, requestTimeoutMs: 600_000 })).disconnect()
}`

// flood lists on 64 connections, and creates and kills on 2, as fast as it is answered.
func flood(s *sdk.Server) (stop func() string) {
	ctx, cancel := context.WithCancel(context.Background())
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}
	var asked, refused, created atomic.Int64
	ask := func(method, path string) (int, string) {
		request, _ := http.NewRequestWithContext(ctx, method, s.URL+path, nil)
		request.Header.Set("X-Api-Key", noisyKey)
		response, err := client.Do(request)
		if err != nil {
			return 0, ""
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		if asked.Add(1); response.StatusCode == http.StatusTooManyRequests {
			refused.Add(1)
		}
		return response.StatusCode, string(body)
	}
	var all sync.WaitGroup
	for i := range 66 {
		all.Go(func() {
			for ctx.Err() == nil {
				if i < 64 {
					ask(http.MethodGet, "/v2/sandboxes")
				} else if status, body := ask(http.MethodPost, "/v2/sandboxes"); status == http.StatusCreated {
					created.Add(1)
					for id := strings.Split(body, `"`)[3]; status == http.StatusCreated || status == http.StatusTooManyRequests; {
						status, _ = ask(http.MethodDelete, "/sandboxes/"+id)
					}
				}
			}
		})
	}
	start := time.Now()
	return func() string {
		cancel()
		all.Wait()
		return fmt.Sprintf("%.0f requests a second, of which %d%% were refused, and %d creates",
			float64(asked.Load())/time.Since(start).Seconds(), 100*refused.Load()/asked.Load(), created.Load())
	}
}

func BenchmarkServeNeighbour(t *testing.B) {
	b := box.New(t)
	b.Write("keys", "noisy "+noisyKey+"\n")
	s := sdk.Serve(t, b, "--keys", "keys")
	create := creator(t, s, "base")
	sample := func() (median, slowest float64) {
		var times []float64
		for range 2 + orFewer(21) { // two fill the caches
			time.Sleep(3 * time.Second)
			times = append(times, create())
		}
		times = slices.Sorted(slices.Values(times[2:]))
		return times[len(times)/2], times[len(times)-1]
	}
	s.AwaitPool(t, 2)
	alone, slowestAlone := sample()
	s.Run(t, burn, "E2B_API_KEY="+noisyKey)
	stop := flood(s)
	beside, slowest := sample()
	fmt.Printf("the neighbour made %s; the slowest create took %.2f s, and %.2f s alone\n", stop(), slowest, slowestAlone)
	figure{what: "SDK create to first output, beside a noisy tenant", unit: "s", ours: beside, peer: "alone", theirs: alone, atMost: 2}.print()
}
