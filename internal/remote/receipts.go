package remote

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/wire"
)

// Receipt implements sandbox.Recorder, among the receipts of this server's sandboxes.
func (h *Host) Receipt(id, dir string) (found *receipt.Receipt, err error) {
	if id != "" {
		if t := Named(h.Dirs, h.name, id); t != nil {
			return t.Receipt, nil
		}
		if found, err = receipt.Find(h.Dirs.Receipts(), id); err == nil && found.On != h.name {
			return nil, fmt.Errorf("receipt %s is not of a sandbox on %s; leave out --on", found.ID, h.name)
		}
		return found, err
	}
	if dir, err = hostpath.Real(dir); err != nil {
		return nil, err
	}
	for _, t := range Tasks(h.Dirs, h.name) {
		if r := t.Receipt; strings.HasPrefix(dir+"/", r.Project+"/") && (found == nil || len(r.Project) > len(filepath.Join(found.Project, found.Subfolder))) {
			found = r
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%w for %s: no sandbox was started on %s from here; `jetable receipt --list` shows those there are", receipt.ErrNotFound, dir, h.name)
	}
	return found, nil
}

// Fetch implements sandbox.Recorder. It needs no connection once the server has let go of its copy.
func (h *Host) Fetch(ctx context.Context, r *receipt.Receipt, paths *receipt.Selection) error {
	t, err := Of(r)
	if err != nil || t.Done {
		return err
	}
	return h.fetch(ctx, t, paths)
}

func (h *Host) fetch(ctx context.Context, t *Task, paths *receipt.Selection) error {
	_, err := ask(ctx, h, func(server *Server) (struct{}, error) { return struct{}{}, t.Fetch(ctx, server, paths) })
	return err
}

// Ended implements sandbox.Recorder, for a sandbox that another computer started. If Open could not connect, it does not try again.
func (h *Host) Ended(ctx context.Context, name string) (ending sandbox.Ending, id string, ok bool) {
	h.mu.Lock()
	connected := h.server != nil
	h.mu.Unlock()
	if !connected {
		return ending, "", false
	}
	ending, err := call[sandbox.Ending](ctx, h, link.Request{Name: name, Wait: true})
	return ending, "", err == nil
}

// Events implements sandbox.Recorder. It keeps the copy's events up to date while it reads them.
func (h *Host) Events(ctx context.Context, r *receipt.Receipt, follow bool, each func(receipt.Entry)) error {
	t, err := Of(r)
	if err != nil {
		return err
	} else if t.Done {
		return local.Host{}.Events(ctx, r, follow, each)
	}
	server, err := h.connect(ctx)
	if err != nil {
		return err
	}
	running, err := t.FetchEvents(ctx, server)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	read := make(chan error, 1)
	go func() { read <- local.Host{}.Events(ctx, r, follow, each) }()
	for ; running && err == nil; running, err = t.FetchEvents(ctx, server) {
		select {
		case err := <-read:
			return err
		case <-time.After(time.Second):
		}
	}
	if err != nil {
		cancel()
	}
	return cmp.Or(err, <-read)
}

// Log implements sandbox.Recorder. A job's is its progress.
func (h *Host) Log(ctx context.Context, r *receipt.Receipt, follow bool, show func(wire.Kind, []byte) error) error {
	t, err := Of(r)
	if err != nil {
		return err
	}
	return h.log(ctx, t, follow, show)
}

func (h *Host) log(ctx context.Context, t *Task, follow bool, show func(wire.Kind, []byte) error) error {
	server, err := h.connect(ctx)
	if err != nil {
		return err
	} else if t.Job == nil {
		return t.Log(ctx, server, follow, show)
	}
	var failed error
	lines := &Lines{Each: func(line string) { failed = cmp.Or(failed, show(wire.Stdout, []byte(Hint(h.name, line)+"\n"))) }}
	return t.Log(ctx, server, follow, func(_ wire.Kind, data []byte) error {
		_, _ = lines.Write(data)
		return failed
	})
}
