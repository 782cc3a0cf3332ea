//go:build linux

package hangs

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestAStoppedFileServerGoesOn(t *testing.T) {
	for _, wall := range []settings.Wall{settings.Process, settings.Container} {
		t.Run(string(wall), func(t *testing.T) {
			b := box.New(t).Behind(wall, "")
			ends(t, b.Run("run", "--offline", "--", "sh", "-c", "pkill -STOP -f ^@jetable-sharefs && echo written >file; exit 3"), 3)
			box.Equal(t, b.Read("file"), "written\n")

			const again = "while :; do echo x >file; done & while :; do pkill -STOP -f ^@jetable-sharefs; done"
			ends(t, b.Run("run", "--offline", "--timeout", "1s", "--", "sh", "-c", again), 124, "the time limit of 1s was reached")
			nothingIsLeft(t, b)
		})
	}
}

// stalled starts a sandbox whose file server does nothing, and has a program waiting for it.
func stalled(t *testing.T, b *box.Box, flags ...string) {
	t.Helper()
	const script = "trap 'echo terminated' TERM; " + freezeFileServer + "; echo frozen; echo x >file & wait"
	b.Must(append(append([]string{"run", "-d", "--offline", "--name", "box"}, flags...), "--", "sh", "-c", script)...)
	box.Await(t, "the freeze", func() bool { return strings.Contains(b.Must("logs", "box"), "frozen") })
}

// meanwhile runs jetable in the background. The function that it returns waits for it.
func meanwhile(b *box.Box, args ...string) func() box.Result {
	result := make(chan box.Result, 1)
	go func() { result <- b.Run(args...) }()
	return func() box.Result { return <-result }
}

func TestAFrozenFileServerHoldsUpNoEnd(t *testing.T) {
	t.Parallel()
	t.Run("stop during a snapshot", func(t *testing.T) {
		b := box.New(t)
		stalled(t, b)
		snapshot := meanwhile(b, "snapshot", "box", "one")
		box.Await(t, "the snapshot to begin", func() bool { return b.Host("ls -A "+b.Dirs().Sandboxes()+"/box/work 2>&- || :") != "" })
		ends(t, b.Run("stop", "box"), 125, "did not send its last changes in time")
		ends(t, snapshot(), 125, "cannot pause the guest: the sandbox is stopping")
		ends(t, b.Run("wait", "box"), 143, "the sandbox was stopped")
		nothingIsLeft(t, b)
	})
	t.Run("rm after a slow stop", func(t *testing.T) {
		b := box.New(t)
		stalled(t, b, "--keep")
		slow := meanwhile(b, "stop", "box")
		box.Await(t, "the shutdown to begin", func() bool { return strings.Contains(b.Must("logs", "box"), "terminated") })
		ends(t, b.Run("rm", "--force", "box"), 0)
		ends(t, slow(), 0)
		ends(t, b.Run("wait", "box"), 143, "the sandbox was stopped")
		nothingIsLeft(t, b)
	})
	t.Run("time limit", func(t *testing.T) {
		b := box.New(t)
		r := b.Run("run", "--offline", "--timeout", "10s", "--", "sh", "-c", freezeFileServer+"; echo x >file; sleep 10000")
		ends(t, r, 124, "the time limit of 10s was reached")
		nothingIsLeft(t, b)
	})
}

// onTerminal runs a script in a sandbox on a terminal, which then shows jetable's status.
func onTerminal(b *box.Box, script string) *box.Terminal {
	return b.Terminal(b.HostCommand("sh", "-c", `"$0" run --offline -- sh -c "$1"; echo "status $?"`, box.Program(), script))
}

func TestCtrlCGivesUpOnADeadGuest(t *testing.T) {
	t.Parallel()
	b := box.New(t)
	terminal := onTerminal(b, `trap "" INT; echo ready; read _; sudo pkill -STOP -f ^@jetable-guest; echo >stopped; sleep 10000`)
	terminal.Expect("ready")
	terminal.Type("\r")
	box.Await(t, "the daemon to stop", func() bool { return b.Host("ls") == "stopped" })
	terminal.Type("\x03")
	terminal.Expect("the sandbox does not answer; Ctrl-C again gives up on it")
	terminal.Type("\x03")
	terminal.Expect(`(?s)jetable got SIGINT.*status 130`)
	nothingIsLeft(t, b)
}

func TestTheQuitKeysEndACommandThatIgnoresCtrlC(t *testing.T) {
	b := box.New(t).Behind(settings.Process, "")
	terminal := onTerminal(b, `stty raw -echo; echo ready; head -c 5 | od -An -tx1; sleep 10000`)
	terminal.Expect("ready")
	terminal.Type("\x03\x03\x03\x03\x1d\x1d")
	terminal.Expect("03 03 03 03 1d")
	terminal.Type("\x1dQ")
	terminal.Expect(`(?s)jetable got SIGINT.*status 130`)
	nothingIsLeft(t, b)
}
