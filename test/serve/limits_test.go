//go:build linux && slow

package serve

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

func TestAGuestThatOutgrowsItsTenantIsPaused(t *testing.T) {
	b := box.New(t)
	b.Write("keys", "other "+otherKey+" max-memory=300M max-cpus=4\n")
	control(t, sdk.Serve(t, b, "--keys", "keys", "--pool", "0", "--max-cpus", "4"), "limits", "KEYS="+filepath.Join(b.Project, "keys"))
}
