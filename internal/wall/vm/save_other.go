//go:build !linux

package vm

import (
	"net"
	"os"
	"time"
)

func namelessFile(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, layerPrefix+"ram")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}

// drained gives the other end time to read, since this system does not tell whether it has.
func drained(*net.UnixConn) bool {
	time.Sleep(200 * time.Millisecond)
	return true
}
