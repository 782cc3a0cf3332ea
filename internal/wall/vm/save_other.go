//go:build !linux

package vm

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// namelessFile returns a file that is a copy of from, or empty if that is nil.
// On APFS the copy is a clone, whose pages take no memory until the guest uses them.
func namelessFile(dir string, from *os.File) (*os.File, error) {
	path := filepath.Join(dir, layerPrefix+"ram"+rand.Text())
	defer os.Remove(path)
	if from != nil {
		if err := nofollow.CopyOut(path, from); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

// drained gives the other end time to read, since this system does not tell whether it has.
func drained(*net.UnixConn) bool {
	time.Sleep(200 * time.Millisecond)
	return true
}
