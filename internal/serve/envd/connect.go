package envd

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
)

// This file is the Connect protocol, with the JSON codec that the SDKs use.

const (
	unaryType  = "application/json"
	streamType = "application/connect+json"
	lastFrame  = 2
	// maxMessage has room for a command's input.
	maxMessage = 16 * service.MaxBody
	// timedOut is a kind of refusal.
	timedOut service.Kind = http.StatusGatewayTimeout
)

// A call is one request, by a client that has shown the token.
type call struct {
	ctx     context.Context
	sandbox service.Sandbox
	guest   inside.Guest
	user    string
	timeout time.Duration

	r     *http.Request
	w     http.ResponseWriter
	every time.Duration // between signs of life
	mu    sync.Mutex    // held for each frame
}

// A method reads a message, and answers it unless it fails.
type method struct {
	streams bool
	serve   func(*call) error
}

// whole returns a method's serve that is given all of a request, of at most limit bytes.
func whole(limit int64, serve func(*call, []byte) error) func(*call) error {
	return func(c *call) error {
		data, err := inside.Body(c.w, c.r, limit)
		if err != nil {
			return err
		}
		return serve(c, data)
	}
}

func unary[In, Out any](serve func(*call, In) (Out, error)) method {
	return unaryUpTo(service.MaxBody, serve)
}

func unaryUpTo[In, Out any](limit int64, serve func(*call, In) (Out, error)) method {
	return method{serve: whole(limit, func(c *call, data []byte) error {
		in, err := inside.Decode[In](data)
		if err != nil {
			return err
		}
		out, err := serve(c, in)
		if err == nil {
			inside.Reply(c.w, http.StatusOK, out)
		}
		return err
	})}
}

func streaming[In any](serve func(*call, In) error) method {
	return method{streams: true, serve: whole(service.MaxBody, func(c *call, data []byte) error {
		if len(data) < 5 || data[0] != 0 || int64(binary.BigEndian.Uint32(data[1:])) != int64(len(data)-5) {
			return service.Invalid.Errorf("the request must be one uncompressed message in an envelope")
		}
		in, err := inside.Decode[In](data[5:])
		if err != nil {
			return err
		}
		return serve(c, in)
	})}
}

func methods() map[string]method {
	const process, filesystem = "/process.Process/", "/filesystem.Filesystem/"
	return map[string]method{
		process + "Start":       streaming(start),
		process + "Connect":     streaming(connect),
		process + "List":        unary(listProcesses),
		process + "SendInput":   unaryUpTo(maxMessage, sendInput),
		process + "StreamInput": {streams: true, serve: streamInput},
		process + "CloseStdin":  unary(closeStdin),
		process + "SendSignal":  unary(sendSignal),
		process + "Update":      unary(update),

		filesystem + "Stat":             unary(stat),
		filesystem + "MakeDir":          unary(makeDir),
		filesystem + "Move":             unary(move),
		filesystem + "ListDir":          unary(listDir),
		filesystem + "Remove":           unary(remove),
		filesystem + "WatchDir":         streaming(watchDir),
		filesystem + "CreateWatcher":    unary(createWatcher),
		filesystem + "GetWatcherEvents": unary(getWatcherEvents),
		filesystem + "RemoveWatcher":    unary(removeWatcher),
	}
}

type fault struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func faultOf(e *service.Error) (status int, f *fault) {
	status, code := int(e.Kind), "internal"
	switch e.Kind {
	case service.Invalid, service.TooLarge:
		status, code = http.StatusBadRequest, "invalid_argument"
	case service.Unauthorized:
		code = "unauthenticated"
	case service.Forbidden:
		code = "permission_denied"
	case service.NotFound:
		code = "not_found"
	case service.Conflict:
		code = "already_exists"
	case service.OverQuota, inside.NoSpace:
		status, code = http.StatusTooManyRequests, "resource_exhausted"
	case service.Unsupported:
		code = "unimplemented"
	case inside.Gone:
		status, code = http.StatusServiceUnavailable, "unavailable"
	case timedOut:
		code = "deadline_exceeded"
	}
	return status, &fault{code, e.Message}
}

func (h *handler) call(w http.ResponseWriter, r *http.Request, id string) {
	codec, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	c := &call{r: r, w: w}
	if codec == streamType {
		w.Header().Set("Content-Type", streamType)
	}
	if strings.HasSuffix(r.URL.Path, "/StreamInput") { // or a refusal would wait for the end of the client's stream
		_ = http.NewResponseController(w).EnableFullDuplex()
		if r.ProtoMajor == 1 {
			w.Header().Set("Connection", "close")
		}
	}
	var end struct {
		Error *fault `json:"error,omitempty"`
	}
	status := http.StatusOK
	if err := h.dispatch(c, r, id, codec); err != nil {
		status, end.Error = faultOf(h.Public(r.Context(), err))
	}
	if codec == streamType {
		_ = frame(c, lastFrame, end)
	} else if end.Error != nil {
		inside.Reply(w, status, end.Error)
	}
}

func (h *handler) dispatch(c *call, r *http.Request, id, codec string) (err error) {
	if c.sandbox, err = h.enter(r, id); err != nil {
		return err
	}
	m, known := h.methods[r.URL.Path]
	if !known || r.Method != http.MethodPost {
		return service.Unsupported.Errorf("jetable does not serve %s %.100q", r.Method, r.URL.Path)
	}
	if want := map[bool]string{false: unaryType, true: streamType}[m.streams]; codec != want {
		return service.Unsupported.Errorf("jetable takes this call only as %s", want)
	}
	name, _, _ := r.BasicAuth()
	c.user = cmp.Or(name, c.sandbox.Built.User, inside.User)
	c.guest, c.ctx = inside.Of(h.Backend, id), r.Context()
	c.every = cmp.Or(duration(r, "Keepalive-Ping-Interval", time.Second), 90*time.Second)
	if c.timeout = duration(r, "Connect-Timeout-Ms", time.Millisecond); c.timeout > 0 {
		var cancel func()
		c.ctx, cancel = context.WithTimeout(c.ctx, c.timeout)
		defer cancel()
	}
	if err = m.serve(c); err != nil && errors.Is(c.ctx.Err(), context.DeadlineExceeded) {
		return c.late()
	}
	return err
}

func (c *call) late() error { return timedOut.Errorf("the time limit of %s has passed", c.timeout) }

// duration is zero for a header that is absent or makes no sense.
func duration(r *http.Request, header string, unit time.Duration) time.Duration {
	n, err := strconv.ParseUint(r.Header.Get(header), 10, 33)
	if err != nil {
		return 0
	}
	return time.Duration(n) * unit
}

func frame[T any](c *call, flags byte, message T) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.w.Write(append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(data))), data...)); err != nil {
		return err
	}
	return http.NewResponseController(c.w).Flush()
}

func send[T any](c *call, message T) error { return frame(c, 0, message) }

// keepAlive sends message now and then, until stop is called.
func keepAlive[T any](c *call, message T) (stop func()) {
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(c.every); ; {
			select {
			case <-ticks:
				_ = send(c, message) // a client that is gone ends the call too
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
