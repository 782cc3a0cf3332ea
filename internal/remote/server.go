package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/version"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// A Server is a connection to one.
type Server struct {
	Remote
	dirs dirs.Dirs
	link *link.Link
	// wait returns when ssh has ended.
	wait func() error
}

// Dial connects to the server of that name. The connection outlasts ctx.
func Dial(ctx context.Context, d dirs.Dirs, name string) (*Server, error) {
	r, err := Load(d, name)
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, kill)()
	command := r.Jetable(life, link.Command)
	remarks := &remarks{server: r.Name}
	conn, err := startSSH(command, remarks)
	if err != nil {
		return nil, r.Explain(err, "")
	}
	s := &Server{Remote: r, dirs: d, wait: sync.OnceValue(func() error {
		defer time.AfterFunc(2*time.Second, kill).Stop()
		return command.Wait()
	})}
	if s.link, err = link.Connect(conn, link.Patience); err == nil {
		remarks.show()
		return s, nil
	}
	_ = conn.Close()
	ended := s.wait()
	mismatch, _ := errors.AsType[*link.Mismatch](err)
	switch said := remarks.early.String(); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case mismatch != nil && mismatch.Protocol > link.Protocol:
		return nil, fmt.Errorf("cannot use %s: %w; upgrade jetable on this computer", r.Name, err)
	case mismatch != nil:
		return nil, fmt.Errorf("cannot use %s: %w; %s", r.Name, err, s.upgrade())
	case Lost(ended):
		return nil, r.Explain(ended, said)
	case strings.Contains(said, link.Command):
		return nil, fmt.Errorf("the jetable on %s is too old for --on; %s", r.Name, s.upgrade())
	default:
		return nil, fmt.Errorf("jetable did not answer on %s: %.500s; %s", r.Name, printable.Line(said), s.upgrade())
	}
}

func (s *Server) upgrade() string {
	return "`jetable remote setup " + s.Name + "` installs this version there"
}

// startSSH leaves ssh on the terminal, where it may ask for a passphrase, but
// deaf to the terminal's signals: those are for the sandbox, and need the link.
func startSSH(command *exec.Cmd, stderr io.Writer) (p link.Pipes, err error) {
	command.Args = append([]string{"sh", "-c", `trap '' INT QUIT HUP; exec "$@"`, "sh", command.Path}, command.Args[1:]...)
	command.Path, command.Stderr = "/bin/sh", stderr
	if p.WriteCloser, err = command.StdinPipe(); err != nil {
		return p, err
	}
	if p.ReadCloser, err = command.StdoutPipe(); err != nil {
		return p, err
	}
	return p, command.Start()
}

// Close ends the connection. What was started goes on.
func (s *Server) Close() {
	_ = s.link.Close()
	_ = s.wait()
}

// Lost reports whether the connection has ended.
func (s *Server) Lost() bool { return s.link.Lost() }

// Done is closed when the connection has ended.
func (s *Server) Done() <-chan struct{} { return s.link.Done() }

// Explain words the failure of a request.
func (s *Server) Explain(err error) error {
	refusal, refused := errors.AsType[*wire.Refusal](err)
	switch {
	case err == nil || errors.Is(err, sandbox.ErrLost):
		return err
	case refused && refusal.Status == link.StatusUnknown:
		return fmt.Errorf("the jetable on %s (%s) is older than this one (%s), and cannot do that (%.100s); %s",
			s.Name, s.link.Release, version.String(), refusal.Error(), s.upgrade())
	case refused:
		return fmt.Errorf("on %s: %w", s.Name, err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF): // its streams hear of the end just before the link does
		select {
		case <-s.Done():
		case <-time.After(time.Second):
		}
	}
	if s.Lost() {
		return fmt.Errorf("the connection to %s %w", s.Name, sandbox.ErrLost)
	}
	return err
}

// Call makes a request that has one answer. All of that is the server's word.
func Call[T any](s *Server, request link.Request) (T, error) {
	answer, err := link.Call[T](s.link, request)
	return answer, s.Explain(err)
}

// Do makes a request that has nothing after its reply.
func (s *Server) Do(request link.Request) error {
	stream, err := s.link.Open(request)
	if err != nil {
		return s.Explain(err)
	}
	return stream.Close()
}

// receiveReply reads a further reply on a stream.
func receiveReply(stream io.Reader) error {
	reply, err := wire.Receive[wire.Reply](stream, wire.MaxReply)
	if err == nil && reply.Error != "" {
		return &wire.Refusal{Reply: reply}
	}
	return err
}

// supervisor connects to that of the named sandbox.
func (s *Server) supervisor(name string) (sandbox.Conn, error) {
	stream, err := s.link.Open(link.Request{Name: name, Supervisor: true})
	if err != nil {
		return nil, s.Explain(err)
	}
	return stream, nil
}

// drained returns conn as a socket whose Close goes on reading it, so that a command that is left running is not held up.
func drained(conn sandbox.Conn) (sandbox.Conn, error) {
	ours, file, err := child.SocketPair()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	defer file.Close()
	theirs, err := net.FileConn(file)
	if err != nil {
		return nil, errors.Join(err, conn.Close(), ours.Close())
	}
	go link.Relay(conn, theirs.(*net.UnixConn))
	return ours, nil
}
