//go:build linux && platforms

package platforms

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// The subtests share one computer.
func TestOtherHosts(t *testing.T) {
	c := newComputer(t)
	c.run("a plain user", func(t *testing.T, c *computer) {
		box.Equal(t, c.user("id -un; jetable run --offline --isolation process -- touch made; stat -c %U made"), "user\nuser")
		box.Holds(t, c.user("jetable image ls"), "default")
	})
}
