package vercel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

// lines is an answer of one JSON value to a line.
type lines struct {
	w http.ResponseWriter
	// partial has the start of a character whose end has not come, for each stream.
	partial map[wire.Kind][]byte
}

type logLine[T string | fault] struct {
	Stream string `json:"stream"`
	Data   T      `json:"data"`
}

// abort breaks the connection, since an answer that ended properly would pass for a whole one.
func abort() { panic(http.ErrAbortHandler) }

// stream follows a command, and answers at once: a client waits only so long for headers.
func (c *call) stream(guest inside.Guest, t wire.Task, serve func(*lines, *inside.Followed) error) error {
	f, err := guest.Follow(c.ctx, t)
	if err != nil {
		return err
	}
	defer f.Close()
	c.w.Header().Set("Content-Type", "application/x-ndjson")
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
	out := &lines{c.w, map[wire.Kind][]byte{}}
	if err = http.NewResponseController(c.w).Flush(); err == nil {
		err = serve(out, f)
	}
	if err == nil {
		return nil
	}
	if c.ctx.Err() != nil { // the server is stopping, and the SDK will come back for the rest
		abort()
	}
	_, reason := c.faultOf(err)
	_ = send(out, logLine[fault]{"error", reason})
	return nil
}

func send[T any](out *lines, value T) error {
	if err := json.NewEncoder(out.w).Encode(value); err != nil {
		return err
	}
	return http.NewResponseController(out.w).Flush()
}

// relay sends a command's output up to its end.
func (out *lines) relay(f *inside.Followed) error {
	if f.State.Dropped > 0 {
		if err := out.text(wire.Stderr, fmt.Appendf(nil, "jetable: the first %d bytes of output are no longer kept\n", f.State.Dropped)); err != nil {
			return err
		}
	}
	err := f.Wait(func(kind wire.Kind, data []byte) error {
		data, out.partial[kind] = wholeCharacters(append(out.partial[kind], data...))
		return out.text(kind, data)
	})
	for kind, rest := range out.partial {
		if err == nil {
			err = out.text(kind, rest)
		}
	}
	return err
}

func (out *lines) text(kind wire.Kind, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return send(out, logLine[string]{map[wire.Kind]string{wire.Stdout: "stdout", wire.Stderr: "stderr"}[kind], string(data)})
}

// wholeCharacters splits data before a character that is not yet whole.
func wholeCharacters(data []byte) (whole, rest []byte) {
	for i := max(0, len(data)-utf8.UTFMax+1); i < len(data); i++ {
		if !utf8.FullRune(data[i:]) {
			return data[:i], data[i:]
		}
	}
	return data, nil
}
