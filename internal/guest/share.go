//go:build linux

package guest

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jetable/jetable/internal/guest/sharefs"
	"github.com/jetable/jetable/internal/wire"
)

// share is the mounted file system. prepare sets it, before any other request comes.
var share *sharefs.FS

// shareAttached is false in a sandbox with no folders.
var shareAttached bool

func prepareShare() error {
	port, err := openPort(wire.SharePort)
	if err != nil {
		return err
	}
	share, err = sharefs.Prepare(port)
	return err
}

// attachShare puts the host's folders at their paths.
func attachShare(user account, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	for _, path := range paths { // so that the folders above one in the user's home are the user's
		if strings.HasPrefix(path, wire.Home+"/") {
			if err := user.makeDir(path); err != nil {
				return err
			}
		}
	}
	if err := share.Connect(); err != nil {
		return err
	}
	shareAttached = true
	return share.Attach(paths)
}

var (
	// unreported is a failure of syncShare that nobody has been told of.
	unreported atomic.Pointer[error]
	// Once poweringOff is set a failure stays unreported, or a command that is being ended would keep it from the host.
	poweringOff atomic.Bool
	// syncing is held from taking a failure to putting it back.
	syncing sync.Mutex
)

// syncShare returns once the host has every write that programs have finished.
func syncShare() error {
	err := logins.Flush()
	syncing.Lock()
	defer syncing.Unlock()
	if share != nil {
		err = errors.Join(err, share.Sync())
	}
	if earlier := unreported.Swap(nil); earlier != nil {
		err = *earlier
	}
	if err != nil && poweringOff.Load() {
		unreported.Store(&err)
	}
	return err
}
