package supervisor

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/time/rate"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// never is a limit that no test reaches, so that a test which passes did not owe it to a deadline.
const never = time.Hour

// A rig is a supervisor in this process, behind a fake wall.
type rig struct {
	*testing.T
	spec     Spec
	patience patience
	// starting is called with each guest before it is set up, and may keep it from starting.
	starting atomic.Pointer[func(*fakeGuest) error]
	latest   atomic.Pointer[fakeGuest]
	turnTime *rate.Limiter
	lifeline *net.UnixConn
	exited   chan struct{}
}

func newRig(t *testing.T, keep bool) *rig {
	root, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{T: t, patience: patience{
		tick: time.Millisecond, pingEvery: time.Millisecond, task: time.Millisecond,
		answer: never, idleSilence: never, busySilence: never, mark: never, sync: never, powerOff: never, commit: never,
	}}
	r.spec = Spec{Name: "box", Keep: keep, Project: filepath.Join(root, "project")}
	r.spec.Dirs = dirs.Dirs{Config: filepath.Join(root, "config"), Data: filepath.Join(root, "data"), State: filepath.Join(root, "state")}
	for _, name := range []string{"project", "lib"} {
		r.spec.Folders = append(r.spec.Folders, share.Folder{Host: filepath.Join(root, name), Guest: "/" + name})
		err = errors.Join(err, os.Mkdir(filepath.Join(root, name), 0o700))
	}
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) guest() *fakeGuest { return r.latest.Load() }

// launch starts a supervisor, and returns what it says when it is ready.
func (r *rig) launch() Ready {
	r.Helper()
	ctx, end := context.WithCancel(context.Background())
	s := newSupervisor(ctx, r.spec, r.patience)
	s.turnTime = cmp.Or(r.turnTime, s.turnTime)
	s.startWall = func(_ *instance, _ context.Context, dir string, again bool) (*driver.Running, error) {
		g, m, err := startFake(dir, again)
		if err != nil {
			return nil, err
		}
		r.latest.Store(g)
		if starting := r.starting.Load(); starting != nil {
			if err := (*starting)(g); err != nil {
				return nil, g.Fail(err)
			}
		}
		return m, nil
	}
	ours, theirs := socketPair()
	exited := make(chan struct{})
	r.lifeline, r.exited = ours, exited
	go func() {
		defer close(exited)
		defer theirs.Close()
		s.supervise(theirs, end)
	}()
	r.Cleanup(func() {
		s.requestStop(Stop{Kill: true})
		<-exited
		end()
		_ = ours.Close()
	})
	return receive[Ready](r, ours)
}

func (r *rig) start() *fakeGuest {
	r.Helper()
	if ready := r.launch(); ready.Error != "" {
		r.Fatal(ready.Error)
	}
	return r.guest()
}

// restart starts a kept sandbox again.
func (r *rig) restart() *fakeGuest {
	r.Helper()
	spec, err := ReadSpec(r.spec.Dirs, "box")
	r.must(err)
	r.spec = spec
	return r.start()
}

const hung = time.Minute

func receive[T any](r *rig, conn *net.UnixConn) T {
	r.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(hung))
	value, err := wire.Receive[T](conn, wire.MaxReply)
	r.must(err)
	return value
}

// send makes a request, and returns its connection and a function that waits for its reply.
func (r *rig) send(request Request) (*net.UnixConn, func() string) {
	r.Helper()
	conn, err := Dial(r.spec.Dirs, "box")
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	r.must(wire.Send(conn, request))
	return conn, func() string { return receive[wire.Reply](r, conn).Error }
}

// call returns the request's error, as text.
func (r *rig) call(request Request) string {
	r.Helper()
	_, reply := r.send(request)
	return reply()
}

func (r *rig) succeed(request Request) {
	r.Helper()
	if problem := r.call(request); problem != "" {
		r.Fatal(problem)
	}
}

// ends waits for the supervisor to exit, and checks how.
func (r *rig) ends(code int, reason string) {
	r.Helper()
	if got := receive[Ending](r, r.lifeline); got.Code != code || !strings.Contains(got.Reason, reason) || got.Error != "" {
		r.Fatalf("it ended with %+v; want %d and %q", got, code, reason)
	}
	r.await("the supervisor to exit", func() bool { return closed(r.exited) })
	if InUse(r.spec.Dirs, "box") || !closed(r.guest().done) {
		r.Error("the folder is still locked, or the machine still runs")
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(hung); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("gave up waiting for " + what)
		}
	}
}

func (r *rig) holds(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is not in %q", part, text)
		}
	}
}

// keptOrNot runs a test for both kinds of sandbox.
func keptOrNot(t *testing.T, test func(*rig)) {
	t.Run("kept", func(t *testing.T) { test(newRig(t, true)) })
	t.Run("not kept", func(t *testing.T) { test(newRig(t, false)) })
}
