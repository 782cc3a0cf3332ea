//go:build linux

package on

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/firewall"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// The tests' namespace has no rules. Package test/remote/rented has a server that does, and that loses them at a boot.
func TestNothingStartsWithoutTheAccountsFirewall(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Write("instructions.md", "$ echo made >result\n")
	w.sh("echo early >early")
	w.server.Must("run", "-d", "--keep", "--name", "kept", "--isolation", "vm", "--offline", "--", "sleep", "infinity")
	w.server.Must("stop", "--save", "kept")

	passwd := w.server.Home + "/passwd"
	w.server.Write(passwd, fmt.Sprintf("worker:x:%d:%d:%s:%s:/bin/sh\n", os.Getuid(), os.Getgid(), firewall.Description, w.server.Home))
	asAccount := []string{"bwrap", "--dev-bind", "/", "/", "--ro-bind", passwd, "/etc/passwd", box.Program()}
	w.server.Install("exec env -i " + printable.Words(w.server.Env) + " " + printable.Words(asAccount) + ` "$@"`)
	for _, command := range []string{"run --on vps -- true", "job --on vps", "start --on vps kept"} {
		box.Holds(t, w.ends(125, strings.Fields(command)...).Stderr, "the firewall of the account worker is not loaded", "systemctl restart jetable-rules")
	}
	box.Equal(t, w.Read("instructions.md"), "$ echo made >result\n")
	box.Holds(t, w.server.Must("ls"), "saved")
	w.Must("apply", "--on", "vps")
	box.Equal(t, w.Read("early"), "early\n")
}
