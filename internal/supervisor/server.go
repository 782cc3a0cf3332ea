package supervisor

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/jetable/jetable/internal/event"
	"github.com/jetable/jetable/internal/wire"
)

// serve answers the user's other processes. Only that user can enter the folder that holds the socket.
func (s *supervisor) serve() {
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
		default:
			go s.handle(conn)
		}
	}
}

func (s *supervisor) handle(conn *net.UnixConn) {
	defer conn.Close()
	request, err := wire.Receive[Request](conn, wire.MaxRequest)
	switch {
	case err != nil:
	case request.Guest != nil:
		s.forward(conn, *request.Guest)
	case request.Allow != nil:
		reply(conn, s.allow(request.Allow))
	case request.Ports != nil:
		s.changePorts(conn, *request.Ports)
	case request.Peer != nil:
		s.admitPeer(conn, *request.Peer)
	case request.Stop != nil:
		s.stop(conn, *request.Stop)
	default:
		reply(conn, errors.New("this sandbox was started by an older jetable, which cannot do that; start it again"))
	}
}

// reply sends err, or success, and reports whether the request goes on.
func reply(conn *net.UnixConn, err error) bool {
	return wire.Send(conn, wire.ReplyTo(err)) == nil && err == nil
}

func (s *supervisor) forward(conn *net.UnixConn, request wire.Request) {
	if request.Exec != nil && len(request.Exec.Args) > 0 {
		s.events.Record(event.Event{Command: &event.Command{Args: request.Exec.Args}})
	}
	stream, err := s.machine.Guest.Open(context.Background(), request)
	if reply(conn, err) {
		wire.Join(conn, stream)
	} else if err == nil {
		_ = stream.Close()
	}
}

func (s *supervisor) stop(conn *net.UnixConn, stop Stop) {
	s.stoppers.RLock()
	defer s.stoppers.RUnlock()
	s.requestStop(stop)
	<-s.finished
	if reply(conn, nil) {
		_ = wire.Send(conn, s.ending)
	}
}
