//go:build linux && platforms

// Package platforms runs jetable on other computers than this one, which are
// sandboxes of its own. `make test-platforms` runs it.
package platforms

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// computerImage is Debian 13 with what jetable's walls need, and the makers of the file systems that are tried.
const computerImage = "computer"

func TestMain(m *testing.M) {
	box.Main(m, box.Image(computerImage, strings.Fields(`
		qemu-system-x86 bubblewrap podman uidmap libpam-systemd dbus-user-session
		e2fsprogs dosfstools bindfs`)...))
}
