//go:build linux

package guest

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/wire"
)

// dial reaches a server on whichever of the guest's addresses it listens.
func dial(port uint16) (func(wire.Stream), error) {
	for _, ip := range []string{"127.0.0.1", "::1", wire.GuestIP} {
		conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(ip), port)))
		if err == nil {
			return func(stream wire.Stream) { wire.Join(conn, stream) }, nil
		}
	}
	return nil, fmt.Errorf("nothing listens on port %d in the sandbox", port)
}

// listen makes a socket whose connections the host collects with accept.
func (d *daemon) listen(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sockets[path] != nil {
		return nil
	}
	if err := d.account.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	_ = os.Remove(path)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	d.sockets[path] = listener
	return os.Chown(path, d.account.uid, d.account.gid)
}

func (d *daemon) accept(path string) (func(wire.Stream), error) {
	d.mu.Lock()
	listener := d.sockets[path]
	d.mu.Unlock()
	if listener == nil {
		return nil, fmt.Errorf("%s is not relayed", path)
	}
	conn, err := listener.AcceptUnix()
	if err != nil {
		return nil, err
	}
	return func(stream wire.Stream) { wire.Join(conn, stream) }, nil
}
