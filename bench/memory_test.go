//go:build linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

// available is MemAvailable in MiB, with the free pages that the kernel keeps for each processor, which that leaves out.
func available(b *box.Box) float64 {
	number := func(text string) float64 {
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
	kib := number(regexp.MustCompile(`MemAvailable: +(\d+)`).FindStringSubmatch(b.Read("/proc/meminfo"))[1])
	for _, match := range regexp.MustCompile(`(?m)^ +count: +(\d+)`).FindAllStringSubmatch(b.Read("/proc/zoneinfo"), -1) {
		kib += number(match[1]) * float64(os.Getpagesize()>>10)
	}
	return kib / 1024
}

// BenchmarkMemory shows what one more idle sandbox takes of the host's memory, over ten.
func BenchmarkMemory(t *testing.B) {
	const count, settle, limit = 10, 5 * time.Second, 80
	b := box.New(t)
	each := func(start func(n int)) float64 {
		start(1) // which brings in what all of them share
		time.Sleep(settle)
		before := available(b)
		start(count)
		time.Sleep(settle)
		return (before - available(b)) / count
	}
	run := func(flag string) float64 {
		defer func() { b.Run(append([]string{"rm", "--force"}, strings.Fields(b.Must("ls", "-q"))...)...) }()
		return each(func(n int) {
			for range n {
				b.Must("run", "-d", flag, "--", "sleep", "infinity")
			}
		})
	}
	throwaway, kept := run("--keep=false"), run("--keep")
	s := sdk.Serve(t, box.New(t), "--pool", "0")
	served := each(func(n int) {
		s.Run(t, fmt.Sprintf(`
import { Sandbox } from 'e2b'
for (let n = 0; n < %d; n++) await (await Sandbox.create({ timeoutMs: 600_000 })).commands.run('true')`, n))
	})
	for _, f := range []figure{{what: "kept", ours: kept}, {what: "served", ours: served}} {
		what := "memory for one more " + f.what + " sandbox"
		figure{what: what, unit: "MiB", ours: f.ours, peer: "the limit", theirs: limit, atMost: 1}.print()
		figure{what: what, unit: "MiB", ours: f.ours, peer: "a throwaway one", theirs: throwaway}.print()
	}
}
