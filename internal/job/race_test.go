package job

import (
	"math/bits"
	"testing"

	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/settings"
)

func TestNoMoreRunAtOnceThanMemoryAllows(t *testing.T) {
	const gib = int64(settings.GiB)
	for _, c := range []struct {
		memory           hostmem.Memory
		check            string
		attempts, checks int
	}{
		{hostmem.Memory{Total: 64 * gib, Free: 60 * gib}, "true", 6, 9},
		{hostmem.Memory{Total: 64 * gib, Free: 13 * gib}, "true", 2, 1},
		{hostmem.Memory{Total: 64 * gib, Free: 13 * gib}, "", 3, 0},
		{hostmem.Memory{Total: 16 * gib}, "", 3, 0}, // macOS
		{hostmem.Memory{Total: 8 * gib, Free: gib}, "true", 1, 1},
	} {
		attempts, checks := allot(c.memory, settings.Settings{Isolation: settings.VM, Memory: 4 * settings.GiB, Check: c.check}, 6)
		if cap(attempts) != c.attempts || cap(checks) != c.checks {
			t.Errorf("%+v: got %d attempts and %d checks", c, cap(attempts), cap(checks))
		}
	}
}

func TestWhatCountsAsATest(t *testing.T) {
	const check = "make lint && ./ci/run.sh --all src/cart.py; python3 -B verify.py"
	for name, want := range map[string]bool{
		"cart_test.go": true, "test_cart.py": true, "src/cart.spec.ts": true, "tests/data.json": true, "a/__tests__/b.js": true, "CartTest.java": true,
		"conftest.py": true, "jest.config.js": true, "Makefile": true, "ci/run.sh": true, "verify.py": true, "Shop.Tests/Cart.cs": true,
		"src/cart.py": false, "latest.go": false, "contest/entry.go": false, "special.c": false, "package.json": false, "__pycache__/test_cart.pyc": false,
	} {
		if isTest(name, check) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

// Every pattern of passes and failures, over up to 9 turns.
func TestBisectionFindsABreakWheneverThereIsOne(t *testing.T) {
	for n := 1; n <= 9; n++ {
		for pattern := range uint(1) << n {
			fails := func(i int) bool { return pattern>>i&1 == 1 }
			runs := 0
			at, _ := firstFailure(n, func(i int) (bool, error) {
				runs++
				return fails(i), nil
			})
			first, lasting := bits.TrailingZeros(pattern), pattern != 0 && bits.TrailingZeros(pattern)+bits.OnesCount(pattern) == n
			switch {
			case pattern == 0 && at != -1, pattern != 0 && (at < 0 || !fails(at) || at > 0 && fails(at-1)):
				t.Fatalf("%0*b: %d is no break", n, pattern, at)
			case pattern != 0 && (lasting || !fails(n-1)) && at != first:
				t.Fatalf("%0*b: got %d; want %d", n, pattern, at, first)
			case fails(n-1) && runs > 2+bits.Len(uint(n-1)):
				t.Fatalf("%0*b took %d runs", n, pattern, runs)
			}
		}
	}
}
