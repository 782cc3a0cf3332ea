// Package transfer copies files into and out of a sandbox, as `cp -r` would, by
// way of the guest's tar.
//
// What comes out is hostile. It is unpacked beside its target, and only the one
// name that was asked for is then moved into place. The host's side may be a
// shared folder that the guest is changing, so no link there is followed.
package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/tarfile"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// A Guest is the sandbox's side of a copy.
type Guest struct {
	sandbox.Sandbox
	// Root reads and writes as root.
	Root bool
	// Others are the sandboxes whose shared folders are distrusted too.
	Others []sandbox.Info
}

// In copies the host's from to the guest's to, or into it if that is a folder.
func (g Guest) In(ctx context.Context, from, to string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	name := filepath.Base(from)
	if from, err = g.locate(from); err != nil {
		return err
	}
	folder, err := nofollow.OpenResolved(filepath.Dir(from))
	if err != nil {
		return err
	}
	defer folder.Close()
	dir := g.resolve(to)
	status, err := sandbox.Run(ctx, g, g.command("test", "-d", dir))
	switch {
	case err != nil:
		return err
	case status != 0 && strings.HasSuffix(to, "/"):
		return fmt.Errorf("%s is not a folder in the sandbox", dir)
	case status != 0:
		dir, name = path.Dir(dir), path.Base(dir)
	}
	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		packed <- tarfile.Pack(w, folder, path.Join(".", filepath.Base(from)), name)
		_ = w.Close()
	}()
	err = g.tar(ctx, r, nil, "-xo", "-C", dir)
	_ = r.Close()
	if packErr := <-packed; packErr != nil && !errors.Is(packErr, io.ErrClosedPipe) {
		return packErr
	}
	return err
}

// Out copies the guest's from to the host's to, or into it if that is a folder.
// It returns the names that it left out, being neither file, folder nor link.
func (g Guest) Out(ctx context.Context, from, to string) (skipped []string, err error) {
	from = g.resolve(from)
	if from == "/" {
		return nil, errors.New("the whole machine cannot be copied; name a folder in it")
	}
	name := path.Base(from)
	if info, err := os.Stat(to); err == nil && info.IsDir() {
		to = filepath.Join(to, name)
	} else if strings.HasSuffix(to, "/") {
		return nil, fmt.Errorf("%s is not a folder", to)
	}
	folder, err := g.open(filepath.Dir(to))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	stage := ".jetable-cp-" + rand.Text()
	if err := folder.Make(stage, nofollow.Info{Mode: fs.ModeDir | 0o700}); err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(to), errors.Unwrap(err))
	}
	defer removeAll(folder, stage)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r, w := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		var err error
		if skipped, err = unpack(ctx, r, folder, stage, name); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			cancel(err)
		}
		_, _ = io.Copy(io.Discard, r) // or tar would wait
		unpacked <- err
	}()
	err = g.tar(ctx, nil, w, "-c", "-C", path.Dir(from), "./"+name)
	_ = w.Close()
	if unpackErr := <-unpacked; err == nil {
		err = unpackErr
	}
	if info, _ := folder.Lstat(path.Join(stage, name)); err == nil && !info.Exists {
		err = errors.New("it is not a file, a folder or a link")
	}
	if err != nil {
		return nil, err
	}
	return skipped, merge(folder, path.Join(stage, name), filepath.Base(to))
}

// resolve takes a relative path to be in the project, and ~ to be the user's home.
func (g Guest) resolve(name string) string {
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(wire.Home, name[1:])
	case path.IsAbs(name):
		return path.Clean(name)
	case g.Record().Workdir == "":
		return path.Join(wire.Home, name)
	}
	return path.Join(g.Record().Workdir, name)
}

func (g Guest) command(args ...string) sandbox.Command {
	return sandbox.Command{Exec: wire.Exec{Args: args, Root: g.Root, Dir: "/", Chore: true}}
}

func (g Guest) tar(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	var complaint head
	c := g.command(append([]string{"tar", args[0], "-f", "-"}, args[1:]...)...)
	c.Stdin, c.Stdout, c.Stderr = in, out, &complaint
	status, err := sandbox.Run(ctx, g, c)
	if err != nil || status == 0 {
		return err
	}
	text, _, _ := strings.Cut(strings.TrimPrefix(string(complaint), "tar: "), "\n")
	if strings.Contains(text, "Permission denied") && !g.Root {
		text += "; --root copies as root"
	}
	return fmt.Errorf("%s (tar's status is %d)", text, status)
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 1024-len(*h))]...)
	return len(p), nil
}
