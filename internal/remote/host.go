package remote

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A Host is a server. It connects when it first has to, and does not connect again unless it has been closed.
type Host struct {
	sandbox.User
	name string

	mu     sync.Mutex
	server *Server
}

var _ job.Runner = (*Host)(nil)

// Choose returns the host that --on names: a server, or this computer if name is empty.
func Choose(user sandbox.User, name string) sandbox.Recorder {
	if name == "" {
		return local.Host{User: user}
	}
	return &Host{User: user, name: name}
}

func (h *Host) connect(ctx context.Context) (_ *Server, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server == nil {
		ctx, stop := h.Interruptible(ctx)
		defer stop()
		h.server, err = Dial(ctx, h.Dirs, h.name)
	}
	return h.server, err
}

// Close implements sandbox.Host.
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server != nil {
		h.server.Close()
		h.server = nil
	}
	return nil
}

// ask returns what do gets from the server, unless ctx ends first. The server may carry on all the same.
func ask[T any](ctx context.Context, h *Host, do func(*Server) (T, error)) (none T, _ error) {
	server, err := h.connect(ctx)
	if err != nil {
		return none, err
	}
	var answer T
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		answer, err = do(server)
	}()
	select {
	case <-answered:
		return answer, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// call makes a request that has one answer.
func call[T any](ctx context.Context, h *Host, request link.Request) (T, error) {
	return ask(ctx, h, func(s *Server) (T, error) { return Call[T](s, request) })
}

// do makes one that has none.
func (h *Host) do(ctx context.Context, request link.Request) error {
	_, err := ask(ctx, h, func(s *Server) (struct{}, error) { return struct{}{}, s.Do(request) })
	return err
}

// Open implements sandbox.Host. A sandbox that this computer started is found even when it is Gone.
func (h *Host) Open(ctx context.Context, name string) (sandbox.Sandbox, error) {
	parsed, err := settings.ParseName(name)
	if err != nil {
		return nil, sandbox.Unknown(name)
	}
	s := &handle{host: h, name: parsed, task: Named(h.Dirs, h.name, parsed)}
	found, err := s.find(ctx)
	switch {
	case isRefusal(err) && s.task != nil:
		s.gone = err
	case err != nil:
		return nil, err
	case s.task != nil && found.Task != s.task.ID: // another computer has since taken the name
		s.task = nil
	}
	s.saved.Store(found.State == sandbox.Saved)
	if s.record = s.own(found.Record); s.task != nil && s.task.Job != nil {
		return &jobHandle{handle: s}, nil
	}
	return s, nil
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*wire.Refusal](err)
	return refused
}

// List implements sandbox.Host. After the server's own come those that are Gone, and whose results wait there.
func (h *Host) List(ctx context.Context) (all []sandbox.Info, err error) {
	theirs, err := call[[]link.Listed](ctx, h, link.Request{List: true})
	if err != nil {
		return nil, err
	}
	tasks := Tasks(h.Dirs, h.name)
	for _, l := range theirs {
		info := infoOf(l)
		if i := slices.IndexFunc(tasks, func(t *Task) bool { return t.ID == l.Task }); i >= 0 {
			info.Record, tasks = tasks[i].own(info.Record), slices.Delete(tasks, i, i+1)
		}
		all = append(all, info)
	}
	for _, t := range tasks {
		if !t.Done {
			all = append(all, sandbox.Info{Record: t.own(sandbox.Record{}), State: sandbox.Gone})
		}
	}
	return all, nil
}

// infoOf takes the server's word, as text, for all but the receipt.
func infoOf(l link.Listed) sandbox.Info {
	l.Name, l.Receipt = printable.Line(l.Name), ""
	return sandbox.Info{Record: l.Record, State: sandbox.State(printable.Line(string(l.State))), Snapshots: l.Snapshots, Args: l.Args, FoldersOnly: l.FoldersOnly}
}

// Jobs implements job.Runner. Their files are the server's copies, and are left out.
func (h *Host) Jobs(ctx context.Context) ([]job.Record, error) {
	records, err := call[[]job.Record](ctx, h, link.Request{Jobs: true})
	for i := range records {
		records[i].File = ""
	}
	return records, err
}
