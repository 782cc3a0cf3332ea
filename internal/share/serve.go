package share

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/confine"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// Serve answers the guest on conn until it hangs up, breaks the protocol, or is
// replaced by a later call. It closes conn.
func (s *Server) Serve(conn io.ReadWriteCloser) error {
	conn = unpolled(conn)
	defer conn.Close()
	if !s.adopt(conn) {
		return nil
	}
	err := confine.Call(s.reach(), func() error { return s.answer(conn) })
	s.mu.Lock()
	if s.out.to == conn {
		_ = s.out.flush() // the replies to what came before a fault
		s.out = outbox{}
	}
	s.mu.Unlock()
	if !s.serves(conn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, net.ErrClosed) || errors.Is(err, fs.ErrClosed) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return fmt.Errorf("the share stopped: %w", err)
}

// reach is all that the thread which answers the guest may open, should a check here be wrong.
func (s *Server) reach() confine.Rules {
	var rules confine.Rules
	if s.cfg.Receipt != nil {
		rules.Write = []string{s.cfg.Receipt.Dir, s.content.Dir()}
	}
	if !s.cfg.Lasting.Empty() {
		rules.Read = []string{s.cfg.Lasting.Dir()}
	}
	for _, f := range s.cfg.Folders {
		if f.ReadOnly || f.Review && !f.Plain {
			rules.Read = append(rules.Read, f.Host, f.Files())
		} else {
			rules.Write = append(rules.Write, f.Host)
		}
	}
	return rules
}

func (s *Server) adopt(conn io.ReadWriteCloser) bool {
	s.connMu.Lock()
	defer s.connMu.Unlock()
	if s.conn != nil {
		_ = s.conn.Close()
	}
	s.conn = conn
	return !s.closed
}

func (s *Server) serves(conn io.ReadWriteCloser) bool {
	s.connMu.Lock()
	defer s.connMu.Unlock()
	return !s.closed && s.conn == conn
}

func (s *Server) answer(conn io.ReadWriteCloser) error {
	in := bufio.NewReaderSize(conn, 256<<10)
	var frame []byte
	for {
		var err error
		if frame, err = fsproto.ReadFrame(in, frame); err != nil {
			return err
		}
		var req fsproto.Request
		if err := req.Decode(frame); err != nil {
			return err
		}
		waiting, _ := in.Peek(in.Buffered())
		_, _, more := fsproto.CutFrame(waiting)
		if err := s.handle(conn, &req, more); err != nil {
			return err
		}
	}
}

// handle carries out one request. An error ends the connection. If more have
// arrived, the reply goes with theirs, since each write interrupts the guest.
func (s *Server) handle(conn io.ReadWriteCloser, req *fsproto.Request, more bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.serves(conn):
		return net.ErrClosed
	case req.Op == fsproto.OpHello:
		if req.Mode != fsproto.Version {
			return fmt.Errorf("the guest speaks version %d and the host %d; start a new sandbox", req.Mode, fsproto.Version)
		}
		return s.hello(conn, uint64(req.Offset))
	case s.out.to != conn:
		return errors.New("the guest did not say hello")
	case req.Op == fsproto.OpPause:
		s.token = rand.Uint64() | 1
		s.out.send(&fsproto.Message{Kind: fsproto.Reply, Handle: s.token})
		err := s.out.flush()
		s.out = outbox{}
		return err
	case req.Op == fsproto.OpRelease:
		s.orphans.release(req.Handle)
	case req.Op == fsproto.OpUnwatch:
		if int(req.Folder) < len(s.folders) {
			s.watcher.drop(s.folders[req.Folder].watchOf(req.Path))
		}
	default:
		reply := fsproto.Message{Kind: fsproto.Reply}
		if err := s.perform(req, &reply); err != nil {
			reply = fsproto.Message{Kind: fsproto.Reply, Errno: fsproto.ErrnoOf(err)}
		}
		s.out.send(&reply)
	}
	if more {
		return s.out.err
	}
	return s.out.flush()
}

// hello starts afresh, unless the guest is the very one that paused.
func (s *Server) hello(conn io.Writer, token uint64) error {
	welcome := fsproto.Welcome{UID: uint32(s.cfg.UID), GID: uint32(s.cfg.GID), Resumed: token != 0 && token == s.token}
	s.token = 0
	for _, f := range s.folders {
		welcome.Folders = append(welcome.Folders, fsproto.FolderInfo{ReadOnly: f.ReadOnly, Uncached: f.Uncached, GuestDisk: f.onGuestDisk()})
	}
	if s.out.to != conn {
		s.out = outbox{to: conn}
	}
	s.out.send(&fsproto.Message{Kind: fsproto.Reply, Data: welcome.Encode()})
	if welcome.Resumed {
		s.watcher.missed()
	} else {
		s.orphans.releaseAll()
		for _, f := range s.folders {
			s.watcher.drop(f.watched)
		}
	}
	return s.out.flush()
}

// perform checks what all requests have in common, and does the rest by kind.
func (s *Server) perform(req *fsproto.Request, reply *fsproto.Message) error {
	if int(req.Folder) >= len(s.folders) || req.Offset < 0 || req.Size < 0 || len(req.Data) > fsproto.MaxData {
		return syscall.EINVAL
	}
	s.watcher.active = time.Now()
	f := s.folders[req.Folder]
	changes := true
	switch req.Op {
	case fsproto.OpStat, fsproto.OpList, fsproto.OpRead, fsproto.OpReadlink, fsproto.OpSync:
		changes = false
	case fsproto.OpStatFS:
		return f.space(reply)
	}
	if changes && f.ReadOnly {
		return syscall.EROFS
	}
	if req.Handle != 0 {
		return s.orphans.perform(req, reply)
	}
	var err error = syscall.EIO
	if req.Flags&fsproto.FlagUnborn == 0 || !f.refused.has(req.Path) {
		err = f.perform(req, reply, changes)
	}
	if req.Op == fsproto.OpCreate {
		f.refused.note(req.Path, err)
	} else if req.Op == fsproto.OpRename && req.Flags&fsproto.FlagUnborn != 0 {
		f.refused.note(req.To, err)
	}
	return err
}

func (f *folder) perform(req *fsproto.Request, reply *fsproto.Message, changes bool) error {
	at, err := f.find(req.Path)
	if err != nil {
		return err
	}
	defer at.close()
	if req.Op == fsproto.OpCreate {
		if err := cmp.Or(f.checkForeign(req.Op, at), f.expect(at, kindOf(req.Mode))); err != nil {
			return err
		}
		return f.create(at, req, reply)
	}
	if !at.exists() {
		return syscall.ENOENT
	}
	if changes && at.mark == covered {
		return syscall.EBUSY
	}
	if changes {
		if err := f.checkForeign(req.Op, at); err != nil {
			return err
		}
	}
	switch req.Op {
	case fsproto.OpStat:
		if at.standIn != nil {
			f.compare(at, 0) // it may be newer than the listing, which the guest goes by
		}
		reply.Attr, err = f.attr(at)
		return err
	case fsproto.OpList:
		return f.list(at, req.Size)
	case fsproto.OpRead:
		return f.read(at, req, reply)
	case fsproto.OpReadlink:
		target, err := f.source(at).readlink()
		reply.Data = []byte(target)
		return err
	case fsproto.OpSync:
		return f.source(at).sync()
	case fsproto.OpWrite, fsproto.OpSetAttr:
		return f.modify(at, req, reply)
	case fsproto.OpRemove:
		return f.remove(at, req, reply)
	case fsproto.OpLink, fsproto.OpRename:
		to, err := f.find(req.To)
		if err != nil {
			return err
		}
		defer to.close()
		if err := cmp.Or(f.checkForeignTarget(at, to), f.expect(to, at.kind())); err != nil {
			return err
		}
		if req.Op == fsproto.OpLink {
			return f.link(at, to, reply)
		}
		return f.rename(at, to, req, reply)
	}
	return syscall.EINVAL
}
