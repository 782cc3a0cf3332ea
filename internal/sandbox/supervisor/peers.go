package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// A private network is only a name that sandboxes' records have in common, so
// there is nothing to create or clean up. A connection goes from one guest's
// gateway, over the other's supervisor socket, to the other's gateway. No
// packet passes, so a guest can neither pose as another nor route through one.

// peerPatience bounds the wait for a supervisor that has been suspended.
const peerPatience = time.Minute

// Peer connects to a port of the sandbox on behalf of another. After the
// reply the connection is that one.
type Peer struct {
	// From and Networks are the caller's, as its supervisor knows them.
	From     string   `json:"from"`
	Networks []string `json:"networks"`
	Port     uint16   `json:"port"`
	UDP      bool     `json:"udp,omitempty"`
}

// peers are the sandboxes that share a network with one.
type peers struct {
	dirs     dirs.Dirs
	name     string
	networks []string
}

// peers is nil for a sandbox that is on no network.
func (in *instance) peers() gateway.Peers {
	if len(in.spec.Networks) == 0 {
		return nil
	}
	return peers{dirs: in.spec.Dirs, name: in.spec.Name, networks: in.spec.Networks}
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(network string) bool { return slices.Contains(b, network) })
}

// Has includes a kept sandbox that is stopped, so that its name never leads anywhere else.
func (p peers) Has(name string) bool {
	record, err := ReadRecord(p.dirs, name)
	return err == nil && overlap(record.Networks, p.networks)
}

func (p peers) Dial(ctx context.Context, t rule.Target) (net.Conn, error) {
	conn, err := Dial(p.dirs, t.Name)
	if err != nil {
		return nil, fmt.Errorf("the sandbox %s is not running", t.Name)
	}
	_ = conn.SetDeadline(time.Now().Add(peerPatience))
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := wire.Ask(conn, Request{Peer: &Peer{From: p.name, Networks: p.networks, Port: t.Port, UDP: t.UDP}}); err != nil {
		_ = conn.Close()
		return nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	return conn, nil
}

// admitPeer checks the network again: the record that the caller read may have been of an earlier sandbox of this name.
func (in *instance) admitPeer(conn *net.UnixConn, peer Peer) {
	if !overlap(peer.Networks, in.spec.Networks) {
		reply(conn, errors.New("it is on none of this sandbox's networks"))
		return
	}
	if peer.UDP {
		if flow, err := in.gateway.OpenFlow(peer.From, peer.Port); reply(conn, err) {
			flow.Serve(conn)
		} else if err == nil {
			flow.Close()
		}
		return
	}
	guest, err := in.gateway.DialGuest(context.Background(), peer.From, peer.Port)
	if reply(conn, err) {
		wire.Join(conn, guest)
	} else if err == nil {
		_ = guest.Close()
	}
}
