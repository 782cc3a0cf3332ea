// Package end is what jetable does on a server for a user at another computer.
// One process serves each link, and what it starts outlives it.
//
// It trusts the user, whom sshd has let in, and distrusts what guests have
// written in the copies. It stores no secret: they pass through its memory to a supervisor's.
package end

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// Command is the hidden one that ssh runs on a server.
const Command = link.Command

// An End serves one link.
type End struct {
	dirs dirs.Dirs
	// work holds the tasks, and what is remembered of each folder.
	work string

	mu sync.Mutex
	// preparing holds the locks of the tasks that are being set up.
	preparing map[string]*os.File
	// started keeps the lifelines open, and agents the sockets that lead to the user's ssh-agent.
	started []sandbox.Sandbox
	agents  map[string]*net.UnixListener
}

// New returns the end of the account whose home that is.
func New(d dirs.Dirs, home string) (*End, error) {
	work := filepath.Join(home, "work")
	err := os.MkdirAll(work, 0o700)
	if err == nil {
		work, err = filepath.EvalSymlinks(work)
	}
	return &End{dirs: d, work: work, preparing: map[string]*os.File{}, agents: map[string]*net.UnixListener{}}, err
}

// Serve answers until the link is lost.
func (e *End) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	ctx, cancel := context.WithCancel(ctx)
	var starting sync.WaitGroup
	defer starting.Wait() // so that a half-made image is cleared away
	defer cancel()
	return link.Serve(link.Pipes{ReadCloser: in, WriteCloser: out}, link.Patience, func(s *link.Stream) {
		request, err := readRequest(s)
		if err != nil {
			reply(s, err)
			return
		}
		if request.Start != nil {
			starting.Add(1)
			defer starting.Done()
		}
		e.handle(ctx, s, request)
	})
}

// unknown refuses what only a later version knows.
func unknown(err error) error {
	return &wire.Refusal{Reply: wire.Reply{Error: err.Error(), Status: link.StatusUnknown}}
}

// readRequest passes over no field, since that may be a protection.
func readRequest(r io.Reader) (request link.Request, err error) {
	_, data, err := wire.ReadFrame(r, wire.MaxRequest)
	if err != nil {
		return request, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, unknown(err)
	}
	return request, nil
}

func (e *End) handle(ctx context.Context, s *link.Stream, r link.Request) {
	switch {
	case r.Task != "":
		if t, err := e.task(r.Task); err != nil {
			reply(s, err)
		} else {
			t.handle(ctx, s, r)
		}
	case r.Name != "":
		e.handleSandbox(ctx, s, r)
	case r.List:
		answer(s, func() ([]link.Listed, error) { return e.list(ctx) })
	case r.Jobs:
		answer(s, e.jobs)
	case r.Key != nil:
		answer(s, func() (string, error) { return e.deployKey(*r.Key) })
	default:
		reply(s, errors.New("the request is empty"))
	}
}

// reply sends err, or success, and reports whether the request goes on.
func reply(w io.Writer, err error) bool { return wire.Send(w, wire.ReplyTo(err)) == nil && err == nil }

// answer replies, and sends what do returns unless that fails.
func answer[T any](w io.Writer, do func() (T, error)) {
	if value, err := do(); reply(w, err) {
		_ = wire.Send(w, value)
	}
}
