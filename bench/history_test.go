//go:build linux

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// unsynced is the last release whose journal kept only whole copies of "before", and never synced them.
const unsynced = "796f1d2"

func init() { needs = append(needs, box.BuiltAt(unsynced)) }

// fresh returns a user with no history, whose project the script has filled. All of it is on the disk.
func fresh(t *testing.B, files int, script string) *box.Box {
	b := box.New(t).Behind(settings.Process, "")
	writeSources(b, "src", files)
	b.Host(script + "; sync -f .")
	return b
}

// timed returns the seconds until the program's exit, and then clears up for the next.
func timed(t *testing.B, b *box.Box, program string, args ...string) float64 {
	start := time.Now()
	result := b.Finish(b.HostCommand(program, args...))
	took := time.Since(start)
	if result.Status != 0 {
		t.Fatal(result)
	}
	b.Host("rm -rf ./* ~/.local")
	return took.Seconds()
}

// alternate returns the median of what each of two functions measures. They take turns at going first.
func alternate(rounds int, measure func(side int) float64) (first, second float64) {
	var times [2][]float64
	for turn := range 2 * rounds {
		side := (turn + turn/2) % 2
		times[side] = append(times[side], measure(side))
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][rounds/2], times[1][rounds/2]
}

// BenchmarkWrites is behind the process wall, where no emulation hides what the history costs.
func BenchmarkWrites(t *testing.B) {
	files, megabytes := sized(5000), sized(500)
	for _, c := range []struct {
		name, what     string
		files          int
		before, script string
	}{
		{"unpack", fmt.Sprintf("unpack %d new files", files), files, "tar cf src.tar src; rm -r src", "tar xf src.tar --no-same-owner --no-same-permissions"},
		{"overwrite", fmt.Sprintf("overwrite %d files", files), files, "find src -type f >list", `while read -r f; do echo "new $f" >$f; done <list`},
		{"delete", fmt.Sprintf("delete %d files", files), files, "true", "rm -r src"},
		{"large", fmt.Sprintf("write one file of %d MiB", megabytes), 0, "true", fmt.Sprintf("dd if=/dev/urandom of=large bs=1M count=%d status=none", megabytes)},
	} {
		t.Run(c.name, func(t *testing.B) {
			ours, theirs := alternate(7, func(side int) float64 {
				return timed(t, fresh(t, c.files, c.before), []string{box.Program(), box.ProgramAt(unsynced)}[side], "run", "--", "sh", "-ec", c.script)
			})
			figure{what: c.what, unit: "s", ours: ours, peer: unsynced, theirs: theirs, atMost: 1.1}.print()
		})
	}
}

// BenchmarkUndo takes back a run that overwrote a third of the files, deleted a third, and made as many.
func BenchmarkUndo(t *testing.B) {
	const script = `awk 'NR % 2' list | xargs rm; awk 'NR % 2 == 0' list | while read -r f; do echo "new $f" >$f; echo "made $f" >$f.new; done`
	sizes := []int{sized(50000), sized(5000)}
	many, few := alternate(3, func(side int) float64 {
		b := fresh(t, sizes[side]*2/3, "find src -type f >list")
		b.Must("run", "--", "sh", "-ec", script)
		b.Host("sync -f .")
		return timed(t, b, box.Program(), "undo")
	})
	figure{what: fmt.Sprintf("undo %d files", sizes[0]), unit: "s", ours: many, peer: fmt.Sprint(sizes[1], " files"), theirs: few, atMost: 12}.print()
}
