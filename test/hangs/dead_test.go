//go:build linux

package hangs

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestADeadGuestEndsItsSandbox(t *testing.T) {
	t.Parallel()
	type death struct{ script, reason string }
	deaths := map[string]death{"daemon killed": {"sudo kill -9 $PPID", silent}}
	if box.Slow {
		deaths["daemon stopped"] = death{"sudo kill -STOP $PPID", silent}
		deaths["halted"] = death{"sudo systemctl halt --force --force", "stopped"} // answering, or altogether
		deaths["powered off"] = death{"sudo systemctl poweroff --force --force", "the machine stopped"}
		deaths["kernel crashed"] = death{"echo c | sudo tee /proc/sysrq-trigger", "the machine stopped"}
	}
	for name, d := range deaths {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := box.New(t)
			ends(t, b.Run("run", "--offline", "--", "sh", "-c", d.script+"; sleep 10000"), 125, d.reason)
			nothingIsLeft(t, b)
		})
	}
}
