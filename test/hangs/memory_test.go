//go:build linux

package hangs

import (
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

const (
	exhaust     = "tail /dev/zero; echo $?"
	outOfMemory = "jetable: the sandbox ran out of memory, and a program in it was killed; give it more with --memory\n"
)

func TestRunningOutOfMemoryCostsOneProgram(t *testing.T) {
	for _, wall := range []settings.Wall{settings.VM, settings.Container} {
		t.Run(string(wall), func(t *testing.T) {
			t.Parallel()
			b := box.New(t).Behind(wall, "")
			memory := "256M"
			if box.Slow {
				memory = "768M"
				r := b.Run("run", "--offline", "--memory", memory, "--", "sh", "-c", exhaust)
				ends(t, r, 0, outOfMemory)
				box.Equal(t, r.Stdout, "137\n")
			}
			s := b.Start("--offline", "--memory", memory)
			r := b.Run("exec", s.Name, "--", "sh", "-c", exhaust)
			ends(t, r, 0, outOfMemory)
			box.Equal(t, r.Stdout, "137\n")
			if next := s.Sh("echo still >here; cat here"); next != (box.Result{Stdout: "still\n"}) {
				t.Errorf("the next command: %v", next)
			}
			ends(t, s.Stop(), 0, outOfMemory)
		})
	}
}
