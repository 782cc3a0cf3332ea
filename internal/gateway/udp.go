package gateway

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/gateway/netstack"
	"github.com/jetable/jetable/internal/settings/rule"
)

const (
	// MaxUDPFlows is how many pairs of UDP ports a guest may have in use.
	MaxUDPFlows = 256
	udpIdle     = time.Minute
	udpQueue    = 32 // datagrams; more are lost
)

type udpFlows struct {
	mu     sync.Mutex
	queues map[netstack.Flow]chan []byte
}

// UDP answers DNS, and queues any other datagram for the goroutine of its flow.
func (g handler) UDP(ctx context.Context, flow netstack.Flow, payload []byte) {
	if g.inbound.takeAnswer(flow, payload) {
		return
	}
	t, peer := g.findPeer(g.target(flow.Dst, true))
	if !peer && g.answersDNS(flow.Dst, t) {
		g.answerDNS(flow, payload)
		return
	}
	queue, refused := g.udpQueue(ctx, flow, t, peer)
	if refused != nil {
		g.log.refused(t, refused)
		flow.Refuse()
		return
	}
	select {
	case queue <- bytes.Clone(payload):
	default:
	}
}

func (g *Gateway) udpQueue(ctx context.Context, flow netstack.Flow, t rule.Target, peer bool) (chan []byte, *refusal) {
	g.udp.mu.Lock()
	defer g.udp.mu.Unlock()
	if queue := g.udp.queues[flow]; queue != nil {
		return queue, nil
	}
	v, refused := g.decide(t)
	if peer {
		refused = g.decidePeer(t)
	}
	if refused != nil {
		return nil, refused
	}
	if len(g.udp.queues) >= MaxUDPFlows {
		return nil, refusef("the sandbox has %d UDP flows open, which is the limit", MaxUDPFlows)
	}
	if g.udp.queues == nil {
		g.udp.queues = map[netstack.Flow]chan []byte{}
	}
	queue := make(chan []byte, udpQueue)
	g.udp.queues[flow] = queue
	g.running.Go(func() {
		ctx, done := g.whileAllowed(ctx, t)
		defer done()
		way, err := route{peer: true}, error(nil)
		if !peer {
			way, err = g.route(ctx, t, v)
		}
		conn, err := g.connect(ctx, t, way, err)
		if refused, ok := errors.AsType[*refusal](err); ok {
			g.log.refused(t, refused)
		} else if err == nil {
			err = relayUDP(ctx, flow, queue, conn)
		}
		g.udp.mu.Lock()
		delete(g.udp.queues, flow)
		g.udp.mu.Unlock()
		if err != nil {
			flow.Refuse()
		}
	})
	return queue, nil
}

// relayUDP runs until the flow is idle, or returns why the far end failed.
func relayUDP(ctx context.Context, flow netstack.Flow, queue <-chan []byte, conn net.Conn) error {
	idle := time.NewTimer(udpIdle)
	failed := make(chan error, 1)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer conn.Close()
	reading.Go(func() {
		buf := buffers.Get()
		defer buffers.Put(buf)
		for {
			n, err := conn.Read(buf)
			if err != nil {
				failed <- err
				return
			}
			idle.Reset(udpIdle)
			flow.Reply(buf[:n])
		}
	})
	for {
		select {
		case payload := <-queue:
			idle.Reset(udpIdle)
			if _, err := conn.Write(payload); err != nil {
				return err
			}
		case err := <-failed:
			return err
		case <-idle.C:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}
