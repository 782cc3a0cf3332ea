package pod

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wire"
)

// What the container image and the pod's spec agree on.
const (
	// User owns the files in Baked, and is in the templates.
	User = 1000
	// Baked is the image's data folder, and Home the only one that can be written to.
	Baked = "/usr/share/jetable-data/jetable"
	Home  = "/var/lib/jetable"
)

// keepPaused is how long a pod keeps a paused sandbox without a word from any server.
const keepPaused = 24 * time.Hour

// Options describe a pod.
type Options struct {
	// Servers is their public key.
	Servers string
	// Wait is how long it waits to be given a sandbox.
	Wait time.Duration
	// KVM says that the pod has asked for the device, and so must not emulate.
	KVM bool
	// Local lacks the settings, and for Serve the folders.
	Local local.Config
}

type process struct {
	Options
	end context.CancelCauseFunc
	// taken is set by the one Start, and held once that has succeeded.
	taken atomic.Bool
	held  atomic.Pointer[held]
	// heard is when a server last called.
	heard atomic.Pointer[time.Time]
}

type held struct {
	*local.Backend
	id string
	// exporting is held while there is a snapshot.
	exporting sync.Mutex
}

// errOver is why a pod ends in the usual way.
var errOver = errors.New("the pod has no more to do")

// Serve returns when the pod is to end. It writes the pod's key to log, the container's output.
func Serve(ctx context.Context, o Options, log io.Writer) error {
	o.Local.Dirs = dirs.Under(Home)
	if err := o.furnish(); err != nil {
		return err
	}
	return Listen(ctx, o, "", log)
}

// Listen is Serve at one address, in the folders that o has.
func Listen(ctx context.Context, o Options, address string, log io.Writer) error {
	self, err := NewIdentity(NewSeed())
	if err != nil {
		return err
	}
	listener, err := (&net.ListenConfig{KeepAliveConfig: keepAlive}).Listen(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(Port)))
	if err != nil {
		return err
	}
	fmt.Fprintln(log, announcement+self.Public)
	return (&process{Options: o}).serve(ctx, tls.NewListener(listener, self.toward(o.Servers)))
}

// furnish gives the pod the container's images. The templates there are of emulated machines,
// and trust an authority whose key is in the container image, so with KVM it makes its own.
func (o Options) furnish() error {
	emulates := wall.CheckHardware(o.Local.Dirs)
	if o.KVM && emulates != nil {
		return fmt.Errorf("this pod asked for KVM and cannot use it: %w", emulates)
	}
	from, to := dirs.Dirs{Data: Baked}, o.Local.Dirs
	err := mirror(from.Images(), to.Images())
	if emulates != nil {
		err = errors.Join(err, mirror(filepath.Join(from.Templates(), "saved"), filepath.Join(to.Templates(), "saved")), os.CopyFS(to.CA(), os.DirFS(from.CA())))
	}
	if err != nil {
		return fmt.Errorf("this is for jetable's container image, as a sandbox's pod: %w", err)
	}
	return nil
}

func (p *process) serve(ctx context.Context, listener net.Listener) error {
	ctx, p.end = context.WithCancelCause(ctx)
	defer p.end(nil)
	p.heard.Store(new(time.Now()))
	go p.endWhenUnwanted(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		go p.answer(ctx, conn.(*tls.Conn))
	}
	if h := p.held.Load(); h != nil {
		_ = h.Close() // which only lets go of a lock
	}
	if err := context.Cause(ctx); !errors.Is(err, errOver) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// endWhenUnwanted is what leaves no pod running while all the servers are away.
func (p *process) endWhenUnwanted(ctx context.Context) {
	began := time.Now()
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		why := ""
		if h := p.held.Load(); h != nil {
			if s, err := h.Get(ctx, h.id); service.KindOf(err) == service.NotFound {
				why = "its sandbox has ended"
			} else if s.State != service.Paused {
				p.heard.Store(new(time.Now()))
			} else if time.Since(*p.heard.Load()) > keepPaused {
				why = "no server has asked for its paused sandbox"
			}
		} else if time.Since(began) > p.Wait && p.taken.CompareAndSwap(false, true) {
			why = "it was given no sandbox"
		}
		if why != "" {
			p.Local.Log.Info("the pod ends: " + why)
			p.end(errOver)
		}
	}
}

func (p *process) answer(ctx context.Context, conn *tls.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	r, err := wire.Receive[request](conn, wire.MaxRequest) // after the handshake, so from a server
	if err != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	p.heard.Store(new(time.Now()))
	switch h := p.held.Load(); {
	case r.Version != version:
		_ = wire.Send(conn, reply{Failure: fmt.Sprintf("the server speaks version %d, and the pod %d; give both the same image", r.Version, version)})
	case r.Start != nil && p.taken.CompareAndSwap(false, true):
		if err := p.start(ctx, *r.Start, conn); err != nil {
			p.end(err)
		}
	case r.Start != nil || h == nil:
		_ = wire.Send(conn, reply{Failure: "it has no sandbox, or has had one"})
	case r.Open != nil:
		stream, err := service.Guest(ctx, h, h.id, *r.Open)
		if _ = wire.Send(conn, replyOf(service.Sandbox{}, err)); err == nil {
			wire.Join(conn, stream)
		}
	default:
		_ = wire.Send(conn, h.do(ctx, r, conn, p.Local.Dirs))
	}
}

func (h *held) do(ctx context.Context, r request, conn io.Writer, d dirs.Dirs) reply {
	var samples []service.Sample
	var err error
	switch {
	case r.Update != nil:
		return replyOf(h.Update(ctx, h.id, *r.Update))
	case r.History != nil:
		return h.history(ctx, *r.History)
	case r.Resume != nil:
		return replyOf(h.Resume(ctx, h.id, r.Resume.Deadline, r.Resume.Memory))
	case r.Pause != nil:
		err = service.Halt(ctx, h, h.id, sandbox.Stop{Save: r.Pause.Memory, Kill: r.Pause.Kill})
	case r.Export:
		err = errors.Join(h.export(ctx, frames{conn}, d), frames{conn}.Close())
	case r.Metrics:
		samples, err = h.Metrics(ctx, h.id)
	}
	if err != nil {
		return replyOf(service.Sandbox{}, err)
	}
	answer := replyOf(h.Get(ctx, h.id))
	answer.Samples = samples
	return answer
}
