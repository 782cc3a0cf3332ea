package vm

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func TestTheChainOfLayersIsBounded(t *testing.T) {
	dir := t.TempDir()
	small, large := layerPath(dir, 0), layerPath(dir, 1)
	for path, size := range map[string]int{small: 1, large: sealAbove + 1<<20} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data) // or the file system might compress it
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	plan := Plan{Shape: Shape{Disk: 2 * sealAbove}}
	for name, c := range map[string]struct {
		disks []string
		want  bool
	}{
		"a small top":        {[]string{large, small}, false},
		"a large top":        {[]string{large, large}, true},
		"too many layers":    {append(slices.Repeat([]string{small}, maxSealed), large), false},
		"more than the disk": {[]string{large, large, large}, false},
	} {
		if got := plan.shouldSeal(c.disks); got != c.want {
			t.Errorf("%s: sealed is %v", name, got)
		}
	}
}
