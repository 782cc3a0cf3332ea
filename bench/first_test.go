//go:build linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
)

// oneAtATime is the last commit that built an image with dpkg alone.
const oneAtATime = "47cb01d"

// firstUseVariable carries both times to the benchmark. They are taken as a need, since only those have the network.
const firstUseVariable = "JETABLE_BENCH_FIRST_USE"

func init() {
	needs = append(needs, func() error {
		if wanted, _ := regexp.MatchString(flag.Lookup("test.bench").Value.String(), "BenchmarkFirstUse"); !wanted {
			return nil
		}
		if err := box.BuiltAt(oneAtATime)(); err != nil {
			return err
		}
		ours, err := firstUse(box.Program())
		if err != nil {
			return err
		}
		theirs, err := firstUse(box.ProgramAt(oneAtATime))
		if err != nil {
			return err
		}
		return os.Setenv(firstUseVariable, fmt.Sprint(ours.Seconds(), theirs.Seconds()))
	})
}

// firstUse times a command for a user who has no image and no template.
func firstUse(program string) (time.Duration, error) {
	dir, err := os.MkdirTemp(box.Store(), "first-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	b, err := box.In(dir)
	if err != nil {
		return 0, err
	}
	b.Env = append(b.Online().Env, "XDG_DATA_HOME="+filepath.Join(dir, "data"))
	start := time.Now()
	if output, err := b.HostCommand(program, "run", "--", "echo", "hello").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return time.Since(start), nil
}

func BenchmarkFirstUse(t *testing.B) {
	f := figure{what: "first use, from nothing to a command's output", unit: "s", peer: oneAtATime, atMost: 0.6}
	if _, err := fmt.Sscan(os.Getenv(firstUseVariable), &f.ours, &f.theirs); err != nil {
		t.Fatal(err)
	}
	f.print()
}
