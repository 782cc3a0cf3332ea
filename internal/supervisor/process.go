package supervisor

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/jetable/jetable/internal/child"
	"github.com/jetable/jetable/internal/dirs"
	"github.com/jetable/jetable/internal/wire"
)

// processName tells the program that it was started as a supervisor.
const processName = "jetable-supervisor"

// CrashLog is where supervisors' standard error goes. They write there only when they crash.
func CrashLog(d dirs.Dirs) string { return filepath.Join(d.State, "crash.log") }

// Spawn starts this program again as a supervisor, and returns the lifeline.
// The program must call RunIfAsked first thing.
func Spawn(d dirs.Dirs) (*net.UnixConn, error) {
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
	if lifeline, err := child.Inherited(3); err == nil {
		supervise(lifeline)
	}
	os.Exit(0)
}

func supervise(lifeline *net.UnixConn) {
	spec, err := wire.Receive[Spec](lifeline, wire.MaxRequest)
	if err != nil {
		return
	}
	signalled, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ctx, orphaned := context.WithCancel(signalled)
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		orphaned()
	}()

	s := newSupervisor(spec)
	if err := s.start(ctx); err != nil {
		s.finish(Stop{Code: StatusFailed, Reason: "the sandbox did not start"})
		_ = wire.Send(lifeline, Ready{Error: err.Error()})
		return
	}
	_ = wire.Send(lifeline, Ready{Record: s.record})
	s.finish(s.run(ctx))
	_ = wire.Send(lifeline, s.ending)
	s.stoppers.Lock() // whoever asked for the end hears of it
}
