package supervisor

import (
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// imported reports whether the machine boots an imported disk. Its one command
// is its serial console, which lasts for as long as it does.
func (s Spec) imported() bool { return s.Machine.Image.Foreign != nil }

// consoleCommand is what an imported machine runs whenever it boots again.
func consoleCommand() *command {
	terminal := &wire.Terminal{Size: wire.Size{Rows: 24, Cols: 80}, Stdin: true, Stderr: true}
	return &command{Exec: wire.Exec{Args: []string{driver.Console}, Terminal: terminal}, Unattended: true}
}

// machineEnded says what it means that the machine has ended unasked.
func (in *instance) machineEnded() Stop {
	if e, ok := in.machine.Process.(driver.Explainer); ok && in.spec.imported() && e.PoweredOff() {
		return Stop{Reason: "the machine has shut down"}
	}
	return Stop{Code: StatusFailed, Reason: "the machine stopped"}
}
