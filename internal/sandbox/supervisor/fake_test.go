package supervisor

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// A fakeGuest is a wall and the guest behind it, in this process. All that it holds is one word.
type fakeGuest struct {
	dir  string
	word atomic.Pointer[string]
	// ignores picks the requests that it never answers, and ignored is told of each.
	ignores atomic.Pointer[func(wire.Request) bool]
	ignored chan wire.Request
	state   atomic.Int64 // a load.State
	looks   atomic.Int64 // at the state
	heard   sync.Map     // the kinds of request that say how it was ended
	copied  atomic.Bool  // a copy has been begun
	full    atomic.Bool  // a copy finds no room
	failed  atomic.Bool  // one of its last writes has
	hints   chan hook

	deaf           sync.RWMutex // locked while it reads nothing
	share, network *net.UnixConn
	sockets        []io.Closer
	done           chan struct{}
	kill           sync.Once
}

func socketPair() (ours, theirs *net.UnixConn) {
	ours, file, err := child.SocketPair()
	if err != nil {
		panic(err)
	}
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		panic(err)
	}
	return ours, conn.(*net.UnixConn)
}

// startFake is a supervisor's startWall. A machine whose word is "broken" does not start.
func startFake(dir string, again bool) (*fakeGuest, *driver.Running, error) {
	g := &fakeGuest{dir: dir, ignored: make(chan wire.Request, 16), hints: make(chan hook), done: make(chan struct{})}
	word, err := os.ReadFile(filepath.Join(dir, "disk.0"))
	if again && (err != nil || string(word) == "broken") {
		return nil, nil, errors.New("the machine is broken")
	}
	g.word.Store(new(string(word)))
	m := &driver.Running{Process: g, Resumed: hasMemory(dir)}
	if err := errors.Join(g.write(dir, false), os.RemoveAll(filepath.Join(dir, "memory"))); err != nil {
		return nil, nil, err
	}
	ours, theirs := socketPair()
	m.Share, g.share = socketPair()
	m.Network, g.network = socketPair()
	g.sockets = []io.Closer{ours, theirs, m.Share, g.share, m.Network, g.network}
	go func() { _ = wire.Serve(fakeLink{theirs, g}, func() {}, g.handle) }()
	m.Guest, err = wire.Connect(ours)
	return g, m, err
}

type fakeLink struct {
	io.ReadWriter
	guest *fakeGuest
}

func (l fakeLink) Read(p []byte) (int, error) {
	n, err := l.ReadWriter.Read(p)
	l.guest.deaf.RLock()
	defer l.guest.deaf.RUnlock()
	return n, err
}

// stopReading makes the guest deaf until the function that it returns is called.
func (g *fakeGuest) stopReading() func() {
	g.deaf.Lock()
	return sync.OnceFunc(g.deaf.Unlock)
}

func (g *fakeGuest) ignore(which func(wire.Request) bool) { g.ignores.Store(&which) }

// handle runs every command but true for ever.
func (g *fakeGuest) handle(stream wire.Stream) {
	defer stream.Close()
	r, err := wire.Receive[wire.Request](stream, wire.MaxRequest)
	if err != nil {
		return
	}
	if ignores := g.ignores.Load(); ignores != nil && (*ignores)(r) {
		g.ignored <- r
		<-g.done
		return
	}
	if r.Accept != nil {
		g.accept(stream)
		return
	}
	var writes wire.Reply
	if g.failed.Load() {
		writes.Error = "no room\x1b[2J"
	}
	if r.Sync != nil {
		g.heard.Store("sync", true)
		_ = wire.Send(stream, writes)
		return
	}
	_ = wire.Send(stream, wire.Reply{})
	switch {
	case r.PowerOff != nil && writes.Error != "": // and its shutdown hangs
		_ = wire.Send(stream, writes)
	case r.PowerOff != nil:
		g.heard.Store("power off", true)
		g.Kill()
	case r.Exec != nil && slices.Equal(r.Exec.Args, []string{"true"}):
		_ = wire.WriteFrame(stream, wire.Exit, []byte{0})
	case r.Exec != nil:
		<-g.done
	}
}

// A hook is a hint, and what is closed once the host has answered it.
type hook struct {
	wire.Hint
	answered chan struct{}
}

func (g *fakeGuest) accept(stream wire.Stream) {
	select {
	case h := <-g.hints:
		_, _ = wire.Send(stream, wire.Reply{}), wire.Send(stream, h.Hint)
		_, _ = io.Copy(io.Discard, stream)
		close(h.answered)
	case <-g.done:
	}
}

// hint returns when an agent's hook would.
func (g *fakeGuest) hint(step wire.Step) {
	h := hook{wire.Hint{Step: step, Text: "a prompt"}, make(chan struct{})}
	g.hints <- h
	<-h.answered
}

func (g *fakeGuest) Pid() int              { return 1 }
func (g *fakeGuest) Done() <-chan struct{} { return g.done }

func (g *fakeGuest) Kill() {
	g.kill.Do(func() {
		for _, socket := range g.sockets {
			_ = socket.Close()
		}
		close(g.done)
	})
}

func (g *fakeGuest) Fail(err error) error {
	g.Kill()
	return err
}

func (g *fakeGuest) Watch() func() load.State {
	return func() load.State {
		g.looks.Add(1)
		return load.State(g.state.Load())
	}
}

func (g *fakeGuest) Freeze(context.Context) (func() error, error) {
	return func() error { return nil }, nil
}

func (g *fakeGuest) CopyTo(_ context.Context, dir string, frozen func(take func() error) error) error {
	g.copied.Store(true)
	return frozen(func() error {
		if g.full.Load() {
			return syscall.ENOSPC
		}
		return g.write(dir, true)
	})
}

func (g *fakeGuest) Hibernate(context.Context) error { return g.write(g.dir, true) }

// write lays out a machine's folder as package vm does, which copies it.
func (g *fakeGuest) write(dir string, memory bool) error {
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "memory"), 0o700), os.WriteFile(filepath.Join(dir, "disk.0"), []byte(*g.word.Load()), 0o600))
	if memory {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "memory/memory.json"), []byte("{}"), 0o600))
	}
	return err
}
