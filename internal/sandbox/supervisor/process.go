package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/firewall"
	"github.com/jetable/jetable/internal/wire"
)

// processName tells the program that it was started as a supervisor.
const processName = "jetable-supervisor"

// CrashLog is where supervisors' standard error goes. They write there only when they crash.
func CrashLog(d dirs.Dirs) string { return filepath.Join(d.State, "crash.log") }

// Lost clears up after a supervisor that died, and says so.
func Lost(d dirs.Dirs, name string) error {
	for range 10 { // a dying process closes its sockets before it lets go of its lock
		if f, err := awaitFolder(filepath.Join(d.Sandboxes(), name)); err == nil {
			_ = f.lock.Close()
			break
		}
	}
	Sweep(d)
	return fmt.Errorf("the sandbox's supervisor was killed, or crashed; if it crashed, %s says how", CrashLog(d))
}

// anticipated is the lifeline of a supervisor that has no Spec yet.
var anticipated atomic.Pointer[net.UnixConn]

// Anticipate starts the process for the next Launch, which then gets ready while
// its Spec is made. If there is no Launch, it ends with this process.
func Anticipate(d dirs.Dirs) {
	if conn, err := spawn(d); err == nil && !anticipated.CompareAndSwap(nil, conn) {
		_ = conn.Close()
	}
}

// Launch starts a sandbox, and returns its lifeline when it can run commands.
// The program must import the root package, which calls RunIfAsked.
func Launch(ctx context.Context, spec Spec) (lifeline *net.UnixConn, ready Ready, err error) {
	if err := firewall.Check(); err != nil {
		return nil, ready, err
	}
	conn := anticipated.Swap(nil)
	if conn == nil {
		if conn, err = spawn(spec.Dirs); err != nil {
			return nil, ready, err
		}
	}
	defer context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })()
	if err = wire.Send(conn, spec); err == nil {
		ready, err = wire.Receive[Ready](conn, wire.MaxReply)
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		err = Lost(spec.Dirs, spec.Name)
	case ready.Error != "":
		err = errors.New(ready.Error)
	default:
		return conn, ready, nil
	}
	_ = conn.Close()
	return nil, ready, err
}

// spawn starts this program again as a supervisor, and returns the lifeline.
func spawn(d dirs.Dirs) (*net.UnixConn, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(d.State, 0o700); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(CrashLog(d), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	lifeline, theirs, err := child.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	command := &exec.Cmd{
		Path: self, Args: []string{processName}, Dir: "/", Stderr: log, ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of the terminal's signals
	}
	if err := command.Start(); err != nil {
		_ = lifeline.Close()
		return nil, fmt.Errorf("cannot start the supervisor: %w", err)
	}
	go func() { _ = command.Wait() }()
	return lifeline, nil
}

// RunIfAsked supervises a sandbox and exits, if Spawn started this process.
func RunIfAsked() {
	if os.Args[0] != processName {
		return
	}
	go func() { // while packages are initialised, the main goroutine is tied to one thread
		if lifeline, err := child.Inherited(3); err == nil {
			runProcess(lifeline)
		}
		os.Exit(0)
	}()
	select {}
}

func runProcess(lifeline *net.UnixConn) {
	spec, err := wire.Receive[Spec](lifeline, wire.MaxRequest)
	if err != nil {
		return
	}
	signalled, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ctx, end := context.WithCancel(signalled)
	s := newSupervisor(ctx, spec, usualPatience)
	defer s.outliveWall()
	s.supervise(lifeline, end)
}

// supervise takes the sandbox from its start to its end. end cancels the supervisor's context.
func (s *supervisor) supervise(lifeline *net.UnixConn, end func()) {
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		s.orphaned(end)
	}()

	if err := s.open(); err != nil {
		s.finish(Stop{Code: StatusFailed, Reason: "the sandbox did not start", Kill: true})
		_ = wire.Send(lifeline, Ready{Error: err.Error()})
		return
	}
	s.mu.Lock()
	ready := Ready{Record: s.record, Notice: s.current.machine.Notice}
	s.mu.Unlock()
	_ = wire.Send(lifeline, ready)
	s.finish(s.run())
	_ = wire.Send(lifeline, s.ending)
	s.stoppers.Lock() // whoever asked for the end hears of it
}

// outliveWall waits for what Kill does not, if the wall asks for that.
func (s *supervisor) outliveWall() {
	if s.current != nil && s.current.machine != nil && s.current.machine.Outlive {
		select {
		case <-s.current.machine.Done():
		case <-time.After(s.patience.powerOff):
		}
	}
}
