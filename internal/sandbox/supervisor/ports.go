package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/wire"
)

// Ports publishes some ports of the guest, or none, and stops publishing others.
type Ports struct {
	Add []gateway.Publish `json:"add,omitempty"`
	// Remove holds ports of the host.
	Remove []uint16 `json:"remove,omitempty"`
}

// ports are the ones being published.
type ports struct {
	mu     sync.Mutex
	open   []*gateway.Published
	closed bool
}

func (in *instance) changePorts(conn *net.UnixConn, change Ports) {
	if all, err := in.publish(change); reply(conn, err) {
		_ = wire.Send(conn, all)
	}
}

// publish makes the whole change or none of it, and returns all that is then published.
func (in *instance) publish(change Ports) (all []gateway.Publish, err error) {
	p := &in.ports
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the sandbox has ended")
	}
	for _, port := range change.Remove {
		if !slices.ContainsFunc(p.open, func(o *gateway.Published) bool { return o.Host == port }) {
			return nil, fmt.Errorf("port %d of this computer is not published; `jetable publish` lists those that are", port)
		}
	}
	before := len(p.open)
	for _, wanted := range change.Add {
		if slices.ContainsFunc(p.open, func(o *gateway.Published) bool { return o.Publish == wanted }) {
			continue
		}
		published, err := gateway.Listen(wanted, in.dialGuestPort)
		if err != nil {
			closeAll(p.open[before:])
			p.open = p.open[:before]
			return nil, err
		}
		p.open = append(p.open, published)
	}
	p.open = slices.DeleteFunc(p.open, func(o *gateway.Published) bool {
		if slices.Contains(change.Remove, o.Host) {
			_ = o.Close()
			return true
		}
		all = append(all, o.Publish)
		return false
	})
	return all, nil
}

func (in *instance) dialGuestPort(ctx context.Context, port uint16) (wire.Conn, error) {
	if in.spec.imported() {
		return in.gateway.DialGuest(ctx, "", port)
	}
	return in.ask(ctx, wire.Request{Dial: &wire.Dial{Port: port}})
}

func (p *ports) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	closeAll(p.open)
	p.open, p.closed = nil, true
}

func closeAll(list []*gateway.Published) {
	for _, published := range list {
		_ = published.Close()
	}
}
