package transfer

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
)

// Read writes one file of the guest's to w.
func (g Guest) Read(ctx context.Context, name string, w io.Writer) error {
	return g.cat(ctx, `exec cat <"$0"`, name, nil, w)
}

// Write makes or replaces one. If r fails, the file has what came before.
func (g Guest) Write(ctx context.Context, name string, r io.Reader) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	in, feed := io.Pipe()
	defer in.Close()
	go func() {
		if _, err := io.Copy(feed, r); err != nil { // a command takes any end of its input for the whole
			cancel(err)
		}
		_ = feed.Close()
	}()
	return g.cat(ctx, `exec cat >"$0"`, name, in, nil)
}

func (g Guest) cat(ctx context.Context, script, name string, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var complaint head
	c := g.command("/bin/sh", "-c", script, g.resolve(name))
	if c.Stdin, c.Stderr = in, &complaint; out != nil {
		c.Stdout = failFast{out, cancel}
	}
	status, err := sandbox.Run(ctx, g, c)
	if err == nil && status != 0 {
		err = fmt.Errorf("%s (status %d)", printable.Line(strings.TrimSpace(string(complaint))), status)
	}
	return err
}

// failFast gives up on a command whose output cannot be written, which might otherwise end well.
type failFast struct {
	io.Writer
	giveUp func(error)
}

func (f failFast) Write(p []byte) (int, error) {
	n, err := f.Writer.Write(p)
	if err != nil {
		f.giveUp(err)
	}
	return n, err
}
