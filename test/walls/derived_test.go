//go:build linux && slow

package walls

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// The kernel in a machine writes this image's last layer, as it does when an agent is installed.
func TestADerivedImageRunsBehindTheOtherWalls(t *testing.T) {
	b := behind(t, settings.GVisor)
	chosen := filepath.Join(b.Dirs().Config, "config.toml")
	b.Write(chosen, b.Read(chosen)+`[agents.counter]
install = "seq 500000 >/opt/numbers; rm /usr/bin/cmp"
command = ["sh", "-c", "test ! -e /usr/bin/cmp && cksum </opt/numbers"]`)
	for _, wall := range []string{"gvisor", "container"} {
		box.Equal(t, b.Must("--agent", "counter", "--isolation", wall), b.Host("seq 500000 | cksum"))
	}
}
