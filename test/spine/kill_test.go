//go:build linux

package spine

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
)

// leftovers lists the Box's sandbox folders, and the processes that have its home or name its files.
func leftovers(b *box.Box) []string {
	left, _ := filepath.Glob(filepath.Join(b.Dirs().Sandboxes(), "*"))
	arguments, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range append(arguments, environments...) {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), b.Home) {
			left = append(left, file)
		}
	}
	return left
}

func TestKillingJetableLeavesNothing(t *testing.T) {
	b := box.New(t)
	start := time.Now()
	b.Must("run", "--", "true")
	whole := time.Since(start)
	const points = 12 // from before the start to after the removal
	for point := range points {
		command := b.Command("run", "--name", "same", "--", "true")
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(whole * time.Duration(point) / (points - 2))
		_ = command.Process.Kill()
		_ = command.Wait()
		box.Await(t, "the sandbox to vanish", func() bool { return len(leftovers(b)) == 0 })
	}
	b.Must("run", "--name", "same", "--", "true")
}

func TestKillingEachPart(t *testing.T) {
	for name, c := range map[string]struct {
		pid    func(*box.Sandbox) int
		status int
		says   string
	}{
		"jetable":    {func(s *box.Sandbox) int { return s.CLI.Process.Pid }, -1, ""},
		"supervisor": {func(s *box.Sandbox) int { return s.Supervisor }, 125, "supervisor was killed"},
		"QEMU":       {func(s *box.Sandbox) int { return s.Machine }, 125, "the machine stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			b := box.New(t)
			s := b.Start("--name", "victim")
			expect(t, b.Run("run", "--name", "victim", "--", "true"), 125, "choose another --name")
			s.Must("echo kept >file")
			if err := syscall.Kill(c.pid(s), syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			box.Await(t, "the sandbox to vanish", func() bool { return len(leftovers(b)) == 0 })
			expect(t, s.Stop(), c.status, c.says)
			if got := b.Must("run", "--name", "victim", "--", "cat", "file"); got != "kept" {
				t.Error(got)
			}
		})
	}
}
