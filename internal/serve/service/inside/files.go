package inside

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

func entryOf(item wire.Item) *wire.Entry { return item.Entry }

// Entries makes a request that any number of entries answer.
func (g Guest) Entries(ctx context.Context, op wire.FileOp) ([]wire.Entry, error) {
	return all(ctx, g, wire.Request{FileOp: &op}, entryOf)
}

// Entry makes a request that one entry answers.
func (g Guest) Entry(ctx context.Context, op wire.FileOp) (wire.Entry, error) {
	return only(g.Entries(ctx, op))
}

// Collect starts a watcher that is polled, and returns its name.
func (g Guest) Collect(ctx context.Context, op wire.FileOp) (string, error) {
	op.Verb = wire.FileCollect
	return only(all(ctx, g, wire.Request{FileOp: &op}, func(item wire.Item) *string { return &item.Watcher }))
}

// Poll returns what a watcher has seen since it was last asked.
func (g Guest) Poll(ctx context.Context, watcher string) ([]wire.Change, error) {
	op := wire.FileOp{Verb: wire.FilePoll, Watcher: watcher}
	return all(ctx, g, wire.Request{FileOp: &op}, func(item wire.Item) *wire.Change { return item.Change })
}

// Write replaces a file's content. Content that fails leaves the file as it was.
func (g Guest) Write(ctx context.Context, op wire.FileOp, content io.Reader) (wire.Entry, error) {
	buffer := make([]byte, wire.MaxFrame)
	data, err := fill(buffer, content)
	if err != nil {
		return wire.Entry{}, err
	}
	op.Verb = wire.FileWrite
	a, err := g.Ask(ctx, wire.Request{FileOp: &op})
	if err != nil {
		return wire.Entry{}, err
	}
	defer a.Close()
	for wire.WriteFrame(a.conn, wire.Stdin, data) == nil && len(data) > 0 {
		if data, err = fill(buffer, content); err != nil {
			return wire.Entry{}, err
		}
	}
	return only(collect(a, entryOf))
}

// fill is short only at the end of content. Unlike io.ReadFull, it tells that end from a broken upload's.
func fill(buffer []byte, content io.Reader) ([]byte, error) {
	n := 0
	for n < len(buffer) {
		more, err := content.Read(buffer[n:])
		if n += more; err == io.EOF { // multipart wraps it when an upload is cut short
			break
		} else if err != nil {
			return nil, BadBody(err)
		}
	}
	return buffer[:n], nil
}

// BadBody explains a failure to read what the client sent.
func BadBody(err error) error {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return service.TooLarge.Errorf("the request is over this server's limit of %d bytes", over.Limit)
	}
	return service.Invalid.Errorf("cannot read the request: %.200v", err)
}

// A file is read through a request that is made again after a seek.
type file struct {
	ctx    context.Context
	guest  Guest
	op     wire.FileOp // its Offset is that of rest
	size   int64
	answer *Answer
	rest   []byte
	wanted int64
}

func (f *file) open() (wire.Entry, error) {
	f.close()
	f.op.Verb, f.op.Offset, f.rest = wire.FileRead, f.wanted, nil
	var err error
	if f.answer, err = f.guest.Ask(f.ctx, wire.Request{FileOp: &f.op}); err != nil {
		return wire.Entry{}, err
	}
	first, err := f.answer.Next()
	if first.Entry == nil || first.Entry.Size < 0 {
		return wire.Entry{}, Unexpected(err)
	}
	return *first.Entry, nil
}

func (f *file) close() {
	if f.answer != nil {
		f.answer.Close()
	}
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += f.wanted
	case io.SeekEnd:
		offset += f.size
	}
	f.wanted = offset
	return offset, nil
}

func (f *file) Read(p []byte) (int, error) {
	if f.wanted != f.op.Offset {
		if _, err := f.open(); err != nil {
			return 0, err
		}
	}
	if len(f.rest) == 0 {
		part, err := f.answer.Next()
		if err != nil {
			return 0, err
		}
		if f.rest = part.Data; len(f.rest) == 0 {
			return 0, Senseless()
		}
	}
	n := copy(p, f.rest)
	f.rest, f.wanted = f.rest[n:], f.wanted+int64(n)
	f.op.Offset = f.wanted
	return n, nil
}

// Download answers r with a file, which no browser will run. It returns an error only before it has written.
func (g Guest) Download(w http.ResponseWriter, r *http.Request, op wire.FileOp) error {
	f := &file{ctx: r.Context(), guest: g, op: op}
	defer f.close()
	entry, err := f.open()
	if err != nil {
		return err
	}
	f.size = entry.Size
	h := w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", cmp.Or(mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(op.Path)}), "attachment"))
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	h.Set("Cache-Control", "no-store")
	if strings.Contains(r.Header.Get("Range"), ",") { // each would be a request of the guest
		r.Header.Del("Range")
	}
	// The files of /proc and /sys are not of the small size that they claim.
	if f.size > wire.MaxFrame || f.size > 0 && r.Header.Get("Range") != "" {
		http.ServeContent(w, r, "", time.Time{}, f)
	} else if _, err := io.Copy(w, f); err != nil {
		panic(http.ErrAbortHandler) // or the client would take a part for the whole
	}
	return nil
}
