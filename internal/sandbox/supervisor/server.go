package supervisor

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/event"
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
	case request.Stop != nil || request.Wait:
		s.awaitEnd(conn, request.Stop)
	case request.Lease != nil:
		reply(conn, s.lend(*request.Lease))
	case request.Branch != nil:
		s.stoppers.RLock()
		defer s.stoppers.RUnlock()
		reply(conn, s.branch(*request.Branch))
	case request.Change != nil:
		s.stoppers.RLock()
		defer s.stoppers.RUnlock()
		if outcome, err := s.change(*request.Change); reply(conn, err) {
			_ = wire.Send(conn, outcome)
		}
	default:
		if in, err := s.instance(); err != nil {
			reply(conn, err)
		} else {
			in.handle(conn, request)
		}
	}
}

// handle answers the requests that concern one machine.
func (in *instance) handle(conn *net.UnixConn, request Request) {
	switch {
	case request.Guest != nil:
		in.forward(conn, *request.Guest)
	case request.Allow != nil:
		err := in.allow(request.Allow)
		in.storeState()
		reply(conn, err)
	case request.Ports != nil:
		in.changePorts(conn, *request.Ports)
		in.storeState()
	case request.Settle:
		var err error
		if in.share != nil {
			_, err = in.share.Mark()
		}
		reply(conn, err)
	case request.Throttle > 0:
		reply(conn, in.holdBack(request.Throttle))
	case request.Peer != nil:
		in.admitPeer(conn, *request.Peer)
	case request.Detach != nil:
		in.stoppers.RLock()
		defer in.stoppers.RUnlock()
		reply(conn, in.detach(*request.Detach))
	default:
		reply(conn, errors.New("this sandbox was started by an older jetable, which cannot do that; start it again"))
	}
}

// reply sends err, or success, and reports whether the request goes on.
func reply(conn *net.UnixConn, err error) bool {
	return wire.Send(conn, wire.ReplyTo(err)) == nil && err == nil
}

func (in *instance) forward(conn *net.UnixConn, request wire.Request) {
	in.visits.Add(1)
	in.visitors.Add(1)
	defer in.visitors.Add(-1)
	if request.Exec != nil && request.Exec.ID == MainID {
		in.serveCommand(conn, *request.Exec)
		return
	}
	if request.Resize != nil && request.Resize.ID == MainID {
		in.main.resize(request.Resize.Size)
	}
	if e := request.Exec; e != nil && e.Gift != nil {
		in.events.Record(event.Event{Given: (*event.Given)(e.Gift)})
		e.Gift, e.Chore = nil, true
	} else if e != nil {
		in.recordCommand(*e)
	}
	if request.Task != nil && request.Task.Start != nil {
		in.recordCommand(request.Task.Start.Exec)
	}
	open := in.ask
	if request.Accept != nil || request.FileOp != nil || request.Task != nil && request.Task.Input != nil {
		open = in.machine.Guest.Open // these take as long as the guest's programs and files make them
	}
	var end func()
	if request.Exec != nil {
		if _, end = in.beginExec(*request.Exec); end != nil {
			end = sync.OnceFunc(end)
			defer end() // for one that did not start, or whose client left
		}
	}
	in.used.Store(true)
	stream, err := open(context.Background(), request)
	switch replied := reply(conn, err); {
	case replied && end != nil:
		wire.Join(conn, &exitWatcher{Conn: stream, exited: end})
	case replied:
		wire.Join(conn, stream)
	case err == nil:
		_ = stream.Close()
	}
}

// awaitEnd reports the sandbox's end, which stop brings about unless it is nil.
func (s *supervisor) awaitEnd(conn *net.UnixConn, stop *Stop) {
	s.stoppers.RLock()
	defer s.stoppers.RUnlock()
	switch {
	case stop == nil:
	case !stop.Save:
		s.requestStop(*stop)
	default:
		if err := s.save(*stop); err != nil {
			reply(conn, err)
			return
		}
	}
	<-s.finished
	if reply(conn, nil) {
		_ = wire.Send(conn, s.ending)
	}
}
