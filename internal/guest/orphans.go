//go:build linux

package guest

import (
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/wire"
)

// The kernel gives orphans to the first thread of process 1, and every other
// child belongs to the thread that started it. So the first thread is kept for
// orphans, and never takes a status that another part of the daemon waits for.
func init() {
	if role() == wire.RoleEnclosed {
		runtime.LockOSThread()
	}
}

// role is the first argument, where a wall cannot choose the program's name.
func role() string {
	if len(os.Args) < 3 || os.Args[0] == sessionName {
		return ""
	}
	return os.Args[1]
}

// reapOrphans must run on the first thread. It never returns.
func reapOrphans() error {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	// Commands share the daemon's user, and `kill -1` or `pkill` is not meant for it.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG|unix.WNOTHREAD, nil); pid <= 0 {
			<-ended
		}
	}
}
