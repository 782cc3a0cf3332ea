package supervisor

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/wire"
)

// serve answers the user's other processes. Only that user can enter the folder that holds the socket.
func (k *keeper) serve() {
	for {
		conn, err := k.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
		default:
			go k.handle(conn)
		}
	}
}

func (k *keeper) handle(conn *net.UnixConn) {
	defer conn.Close()
	request, err := wire.Receive[Request](conn, wire.MaxRequest)
	s := k.supervisor()
	switch {
	case err != nil:
	case request.Guest != nil:
		s.forward(conn, *request.Guest)
	case request.Allow != nil:
		err := s.allow(request.Allow)
		s.storeState()
		reply(conn, err)
	case request.Ports != nil:
		s.changePorts(conn, *request.Ports)
		s.storeState()
	case request.Peer != nil:
		s.admitPeer(conn, *request.Peer)
	case request.Detach != nil:
		k.stoppers.RLock()
		defer k.stoppers.RUnlock()
		reply(conn, s.detach(*request.Detach))
	case request.Lease != nil:
		reply(conn, k.lend(*request.Lease))
	case request.Change != nil:
		k.stoppers.RLock()
		defer k.stoppers.RUnlock()
		if outcome, err := k.change(*request.Change); reply(conn, err) {
			_ = wire.Send(conn, outcome)
		}
	case request.Stop != nil || request.Wait:
		k.awaitEnd(conn, request.Stop)
	default:
		reply(conn, errors.New("this sandbox was started by an older jetable, which cannot do that; start it again"))
	}
}

// reply sends err, or success, and reports whether the request goes on.
func reply(conn *net.UnixConn, err error) bool {
	return wire.Send(conn, wire.ReplyTo(err)) == nil && err == nil
}

func (s *supervisor) forward(conn *net.UnixConn, request wire.Request) {
	s.visits.Add(1)
	s.visitors.Add(1)
	defer s.visitors.Add(-1)
	if request.Exec != nil && request.Exec.ID == MainID {
		s.serveCommand(conn, *request.Exec)
		return
	}
	if request.Resize != nil && request.Resize.ID == MainID {
		s.main.resize(request.Resize.Size)
	}
	if request.Exec != nil && len(request.Exec.Args) > 0 {
		s.events.Record(event.Event{Command: &event.Command{Args: request.Exec.Args}})
	}
	if request.Task != nil && request.Task.Start != nil {
		s.events.Record(event.Event{Command: &event.Command{Args: request.Task.Start.Args}})
	}
	stream, err := s.machine.Guest.Open(context.Background(), request)
	if reply(conn, err) {
		wire.Join(conn, stream)
	} else if err == nil {
		_ = stream.Close()
	}
}

// awaitEnd reports the sandbox's end, which stop brings about unless it is nil.
func (k *keeper) awaitEnd(conn *net.UnixConn, stop *Stop) {
	k.stoppers.RLock()
	defer k.stoppers.RUnlock()
	switch {
	case stop == nil:
	case !stop.Save:
		k.requestStop(*stop)
	default:
		if err := k.save(*stop); err != nil {
			reply(conn, err)
			return
		}
	}
	<-k.finished
	if reply(conn, nil) {
		_ = wire.Send(conn, k.ending)
	}
}
