//go:build linux

package spine

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestDoctorNamesTheRemedy(t *testing.T) {
	b := box.New(t)
	b.Env = append(b.Env, "PATH="+b.Project, "XDG_DATA_HOME=")
	r := b.Run("doctor")
	for _, remedy := range []string{"sudo apt-get install qemu-system", "sudo apt-get install mmdebstrap"} {
		if r.Status != 125 || !strings.Contains(r.Stdout, remedy) {
			t.Errorf("want %q: %v", remedy, r)
		}
	}
}
