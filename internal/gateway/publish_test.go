package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestPublish(t *testing.T) {
	w := newWorld(t)
	w.net.TCP("guest", 3000, internet.Echo)
	dial := func(ctx context.Context, port uint16) (wire.Conn, error) {
		conn, err := w.net.Dial(ctx, "tcp", netip.AddrPortFrom(w.net.Addr("guest"), port).String())
		tcp, _ := conn.(*net.TCPConn)
		return tcp, err
	}
	published, err := gateway.Listen(gateway.Publish{Guest: 3000}, dial)
	w.must(err)
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", published.Host))
	w.must(err)
	defer conn.Close()
	w.exchange(conn, "hi", "hi")

	if _, err := gateway.Listen(published.Publish, dial); err == nil {
		t.Fatal("a port was published twice")
	} else {
		w.wantIn(err.Error(), "is in use", "-p 0:3000")
	}
	w.must(published.Close())
	if n, err := conn.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
		t.Errorf("after Close the connection gives %d, %v", n, err)
	}
}
