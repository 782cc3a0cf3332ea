//go:build linux

package guest

import (
	"errors"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// grace is how long programs have to end before the machine does.
const grace = 5 * time.Second

// pause readies the machine to be saved. The disk is written out too, so that
// it is of use even if the memory cannot be loaded.
func pause() error {
	root, err := os.Open("/")
	if err != nil {
		return err
	}
	defer root.Close()
	if err := unix.Syncfs(int(root.Fd())); err != nil || !shareAttached {
		return err
	}
	return share.Pause()
}

func resume() error {
	if !shareAttached {
		return nil
	}
	return share.Connect()
}

// closeSockets ends the accepts of a host that is gone, each of which would take a connection.
func (d *daemon) closeSockets() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, listener := range d.sockets {
		_ = listener.Close()
	}
	clear(d.sockets)
}

// powerOff ends the commands while they still have the share, and then the machine.
func (d *daemon) powerOff(stream wire.Stream) {
	poweringOff.Store(true)
	d.mu.Lock()
	running := slices.Collect(maps.Values(d.processes))
	d.mu.Unlock()
	for _, p := range running {
		signal := syscall.SIGTERM
		if p.terminal != nil { // which a shell does not ignore
			signal = syscall.SIGHUP
		}
		_, _ = syscall.Kill(-p.pid, signal), syscall.Kill(-p.pid, syscall.SIGCONT)
	}
	deadline := time.Now().Add(grace)
	for _, p := range running {
		for syscall.Kill(-p.pid, 0) == nil && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	}
	_ = wire.Send(stream, wire.ReplyTo(syncShare())) // the host may have gone
	unix.Sync()
	if hasSystemd() {
		const powerOffSignal = 34 + 4 // SIGRTMIN+4
		_ = syscall.Kill(1, powerOffSignal)
		for { // the share's server ends when it is unmounted, and systemd would wait for it to be reaped
			if _, err := syscall.Wait4(-1, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
				return
			}
		}
	}
	if syscall.Kill(-1, syscall.SIGTERM) == nil {
		time.Sleep(time.Second)
	}
	unix.Sync()
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF)
}

// missing returns the files that a machine lacks which has had them once. It keeps its own edits.
func missing(files []wire.File) []wire.File {
	return slices.DeleteFunc(slices.Clone(files), func(file wire.File) bool {
		_, err := os.Lstat(file.Path)
		return err == nil
	})
}
