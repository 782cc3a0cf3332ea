//go:build linux

package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
)

func BenchmarkFork(t *testing.B) {
	b := box.New(t)
	run := func(flags ...string) { b.Must(append([]string{"run", "--memory", "2G"}, flags...)...) }
	t.Cleanup(func() { b.Run(append([]string{"rm", "--force"}, strings.Fields(b.Must("ls", "-q"))...)...) })

	for _, kind := range []struct{ name, flag string }{{"kept", "--keep"}, {"throwaway", "--keep=false"}} {
		run("-d", kind.flag, "--name", kind.name, "--", "sleep", "infinity")
		time.Sleep(3 * time.Second)
		// du counts a file once, so what is linked from the store counts there.
		sizes := strings.Fields(b.Host(fmt.Sprintf("du -sk %q %q", b.Dirs().Data, b.Dirs().Sandboxes()+"/"+kind.name)))
		kib, _ := strconv.Atoi(sizes[2])
		figure{what: "disk of a new " + kind.name + " sandbox", unit: "MB", ours: float64(kib) * 1024 / 1e6, peer: "the limit", theirs: 10, atMost: 1}.print()

		// Both end with a command, so that the fork is known to work.
		times := medians(7, func() { run("--", "true") }, func() {
			b.Must("fork", kind.name, "copy")
			b.Must("exec", "copy", "--", "true")
		}, func() { b.Must("rm", "--force", "copy") })
		figure{what: "fork of an idle " + kind.name + " 2 GiB sandbox", unit: "s", ours: times[1].Seconds(), peer: "a fresh start", theirs: times[0].Seconds(), atMost: 5}.print()
		b.Must("rm", "--force", kind.name)
	}
}
