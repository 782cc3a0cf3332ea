package pod

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/internal/wire"
)

// start returns an error if the pod is to end: the sandbox did not start, or its server is not there to record it.
func (p *process) start(ctx context.Context, s Start, conn io.ReadWriter) error {
	made, err := p.create(ctx, s, conn)
	if err := errors.Join(err, wire.Send(conn, replyOf(made, err))); err != nil {
		return err
	}
	if _, err := wire.Receive[reply](conn, maxReply); err != nil {
		return fmt.Errorf("the server left while the sandbox started: %w", err)
	}
	return nil
}

func (p *process) create(ctx context.Context, s Start, conn io.Reader) (made service.Sandbox, err error) {
	c := p.Local
	c.Settings, c.Lazy = s.Settings, true
	c.StorageKeys = []string{rand.Text() + rand.Text()} // no other process will read what this one stores
	if s.Sandbox.Snapshot = ""; s.Archive {
		s.Sandbox.Snapshot = travelling
		if err := receiveArchive(conn, folder(c.Dirs)); err != nil {
			return made, fmt.Errorf("cannot unpack the sandbox: %w", err)
		}
		if err := unpackReceipt(c, s.Sandbox.ID); err != nil {
			return made, err
		}
		if s.Afresh {
			if err := c.Host().Named(travelling).ForgetMemory(); err != nil {
				return made, err
			}
		}
	}
	backend, err := local.Open(ctx, c)
	if err != nil {
		return made, err
	}
	s.Sandbox.Deadline = time.Now().Add(s.Sandbox.Timeout)
	if made, err = backend.Create(ctx, s.Sandbox); err == nil && s.Archive {
		err = backend.RemoveSnapshot(ctx, travelling)
	}
	if err == nil {
		p.held.Store(&held{Backend: backend, id: made.ID})
	}
	return made, err
}

// travelling is the ID of the snapshot in every archive, whose files name it.
const travelling = "iarchivearchivearchi"

func folder(d dirs.Dirs) string { return filepath.Join(local.Home(d).Sandboxes(), travelling) }

// receiveArchive reads all of it even after a failure, since the server reads no reply until it has written that.
func receiveArchive(conn io.Reader, dir string) error {
	r, w := io.Pipe()
	go func() { _ = w.CloseWithError(unframe(w, conn)) }()
	err := unpack(r, dir, Baked)
	_, cut := io.Copy(io.Discard, r)
	return errors.Join(err, cut)
}

// export writes a snapshot, and keeps none.
func (h *held) export(ctx context.Context, w io.Writer, d dirs.Dirs) error {
	h.exporting.Lock()
	defer h.exporting.Unlock()
	if err := h.Snapshot(ctx, service.Snapshot{ID: travelling, Sandbox: h.id}); err != nil {
		return err
	}
	err := packReceipt(local.Config{Dirs: d}, h.id)
	if err == nil {
		err = pack(w, folder(d))
	}
	return errors.Join(err, h.RemoveSnapshot(ctx, travelling))
}
