// Package bridge lets the guest talk to an MCP server that runs on the host.
//
// The guest can then do whatever the server does, and the user has agreed to that. It
// chooses nothing of how the server starts, and cannot make a call that is not recorded.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/event"
)

const (
	// maxSessions is how many connections a guest may have to one server, each of which is a process.
	maxSessions = 8
	maxMessage  = 16 << 20
)

// A Server is the user's definition of one. Only its name may be stored.
type Server struct {
	Name string `json:"name"`
	// Command starts with an absolute path, and Env is its whole environment.
	Command []string `json:"command,omitempty"`
	Env     []string `json:"env,omitempty"`
	// Dir is where it starts, if that is not an empty folder.
	Dir string `json:"dir,omitempty"`
	// URL is set in place of Command for a server that is running already.
	URL     string            `json:"url,omitempty"`
	SSE     bool              `json:"sse,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// A Bridge serves one guest.
type Bridge struct {
	Server
	Events event.Sink
	// Recorded counts bytes, for all the bridges that share Events.
	Recorded *atomic.Int64
	sessions atomic.Int64
}

// Serve joins one of the guest's clients to the server, until either ends or ctx does.
func (b *Bridge) Serve(ctx context.Context, stream io.ReadWriteCloser) {
	defer stream.Close()
	defer b.sessions.Add(-1)
	if b.sessions.Add(1) > maxSessions {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	guest, _ := (&mcp.IOTransport{Reader: stream, Writer: stream, MaxLineLength: maxMessage}).Connect(ctx)
	defer guest.Close()
	server, end, err := b.connect(ctx)
	if err != nil {
		b.Events.Record(event.Event{Call: &event.Call{Server: b.Name, Method: "start", Refused: err.Error()}})
		return
	}
	defer end()
	defer context.AfterFunc(ctx, func() { _, _ = server.Close(), guest.Close() })()
	go func() {
		defer cancel()
		for message, err := server.Read(ctx); err == nil; message, err = server.Read(ctx) {
			// With roots of its choosing, the guest would aim a file server at any folder.
			if r, ok := message.(*jsonrpc.Request); ok && r.Method == "roots/list" {
				_ = server.Write(ctx, refusal(r, errors.New("a sandbox has no roots on this computer")))
			} else if guest.Write(ctx, message) != nil {
				return
			}
		}
	}()
	for message, err := guest.Read(ctx); err == nil; message, err = guest.Read(ctx) {
		refused := b.admit(message)
		if refused == nil && server.Write(ctx, message) != nil {
			refused = errors.New("the server on the user's computer does not answer") // the error may quote a token
		}
		if r, ok := message.(*jsonrpc.Request); ok && refused != nil && r.IsCall() {
			_ = guest.Write(ctx, refusal(r, refused))
		}
	}
}

func refusal(r *jsonrpc.Request, why error) *jsonrpc.Response {
	return &jsonrpc.Response{ID: r.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "jetable: " + why.Error()}}
}

func (b *Bridge) connect(ctx context.Context) (conn mcp.Connection, end func(), err error) {
	if b.URL == "" {
		return b.start(ctx)
	}
	client := &http.Client{Transport: headers(b.Headers), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: b.URL, HTTPClient: client}
	if b.SSE {
		transport = &mcp.SSEClientTransport{Endpoint: b.URL, HTTPClient: client}
	}
	if conn, err = transport.Connect(ctx); err != nil {
		return nil, nil, errors.New("it does not answer") // the error has the address, which may hold a token
	}
	return conn, func() { _ = conn.Close() }, nil
}

func (b *Bridge) start(ctx context.Context) (conn mcp.Connection, end func(), err error) {
	if len(b.Command) == 0 {
		return nil, nil, errors.New("it is no longer in the user's settings")
	}
	empty, err := os.MkdirTemp("", "jetable-mcp-")
	if err != nil {
		return nil, nil, err
	}
	command := &exec.Cmd{Path: b.Command[0], Args: b.Command, Env: b.Env, Dir: b.Dir}
	if command.Dir == "" {
		command.Dir = empty
	}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = child.Start(command, syscall.SIGKILL)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("cannot start %s: %w", b.Command[0], err), os.Remove(empty))
	}
	conn, _ = (&mcp.IOTransport{Reader: stdout, Writer: stdin, MaxLineLength: maxMessage}).Connect(ctx)
	return conn, func() {
		_ = conn.Close()
		stop(command)
		_ = os.RemoveAll(empty)
	}, nil
}

// headers are added to each request.
type headers map[string]string

func (h headers) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range h {
		r.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// stop gives a server whose input has ended a moment to leave, and then ends all that it started.
func stop(command *exec.Cmd) {
	kill := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	defer time.AfterFunc(time.Second, kill).Stop()
	_ = command.Wait()
	kill()
}
