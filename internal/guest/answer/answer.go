// Package answer writes what follows the reply to a wire.Task or a wire.FileOp.
package answer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"syscall"

	"github.com/jetable/jetable/internal/wire"
)

// An Answer gathers frames until it is flushed, since each write to the host is dear.
type Answer struct {
	*bufio.Writer
	stream io.ReadWriteCloser
}

// A Body writes an answer, but for its end.
type Body func(*Answer) error

// Send writes the body, and then the end, with the body's error.
func (body Body) Send(stream io.ReadWriteCloser) {
	a := &Answer{bufio.NewWriter(stream), stream}
	end := wire.ReplyTo(Sort(body(a)))
	_ = a.Item(wire.Item{End: &end})
	_ = a.Flush()
}

// Of returns a body of these items.
func Of(items ...wire.Item) Body {
	return func(a *Answer) error {
		for _, item := range items {
			if err := a.Item(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// Item adds a message.
func (a *Answer) Item(item wire.Item) error { return wire.Send(a, item) }

// Input returns what the host sends.
func (a *Answer) Input() io.Reader { return a.stream }

// Wanted returns a context that ends when the host closes the stream, and fails
// the writes that would then wait for ever. The host must have no more to send.
func (a *Answer) Wanted() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = a.stream.Read(make([]byte, 1))
		_ = a.stream.Close()
	}()
	return ctx
}

// Sort gives an error of the system its cause.
func Sort(err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	var cause wire.Cause
	switch errno {
	case syscall.ENOENT:
		cause = wire.NotFound
	case syscall.EEXIST, syscall.ENOTEMPTY:
		cause = wire.Exists
	case syscall.EACCES, syscall.EPERM, syscall.EROFS:
		cause = wire.Denied
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG:
		cause = wire.NoSpace
	case syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM:
		cause = wire.Exhausted
	case syscall.EINVAL, syscall.EISDIR, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.ELOOP, syscall.EXDEV,
		syscall.ENOTSUP, syscall.E2BIG, syscall.ERANGE, syscall.ENXIO, syscall.ETXTBSY, syscall.EBUSY, syscall.EPIPE:
		cause = wire.Invalid
	}
	const longest = 5000 // of a path, which the host chose and a reply must fit
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return wire.Refuse(cause, failure.Path[:min(len(failure.Path), longest)]+": "+errno.Error())
	}
	return wire.Refuse(cause, err.Error()[:min(len(err.Error()), longest)])
}
