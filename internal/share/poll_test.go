package share

import (
	"testing"
	"time"
)

func TestAQuietShareIsPolledLess(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct{ took, quiet, want time.Duration }{
		{ms, 0, pollEvery}, {ms, time.Hour, pollEvery},
		{100 * ms, time.Second, pollEvery}, {100 * ms, time.Hour, 4900 * ms},
		{500 * ms, 0, 1500 * ms}, {500 * ms, time.Hour, longestIdlePause}, {3000 * ms, time.Hour, 9000 * ms},
	} {
		if got := pollPause(c.took, c.quiet); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
