package local

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// An input is files for a recipe. They pass through the host as a tar archive, which only the guest unpacks.
type input struct {
	dir string
	// key changes when the files should be fetched again.
	key   string
	write func(ctx context.Context, archive io.Writer) error
}

// reportFile is where a recipe leaves a line for the user.
const reportFile = "/run/jetable-report"

// follow carries out a recipe.
func (w stage) follow(ctx context.Context, recipe Recipe, output io.Writer) error {
	for _, in := range recipe.inputs {
		if err := w.receive(ctx, in, output); err != nil {
			return err
		}
	}
	err := w.script(ctx, recipe.Script, output)
	if err == nil && recipe.readOnly {
		err = w.script(ctx, "rm -rf "+wire.InputDir, output)
	}
	if err == nil && recipe.report != nil {
		said := &remarks{}
		err = w.script(ctx, "cat "+reportFile, said)
		*recipe.report = said.String()
	}
	return err
}

func (w stage) receive(ctx context.Context, in input, output io.Writer) error {
	archive, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		written <- in.write(ctx, writer)
		_ = writer.Close()
	}()
	dir := printable.Word(in.dir)
	err := asRoot(ctx, w, "mkdir -p "+dir+"; tar -xf - -C "+dir+"; cat >/dev/null", sandbox.Command{Stdin: archive, Stdout: output, Stderr: output})
	_ = archive.Close()
	if failure := <-written; !errors.Is(failure, io.ErrClosedPipe) {
		return cmp.Or(failure, err)
	}
	return cmp.Or(err, errors.New("the sandbox did not read all that it was sent"))
}

// fileInput is an archive that the host has stored.
func fileInput(dir, path, key string) input {
	return input{dir, key, func(_ context.Context, archive io.Writer) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.Copy(archive, f)
		return err
	}}
}

// imageInput is the files of a registry's image, and after them any that more adds.
func (b Builder) imageInput(dir, reference, key string, more func(*oci.Image, *tar.Writer) error) input {
	return input{dir, reference + " " + key, func(ctx context.Context, archive io.Writer) error {
		return b.Store().WithSource(ctx, oci.Source(reference), runtime.GOARCH, func(found *oci.Image) error {
			out := tar.NewWriter(archive)
			err := found.Flatten(out)
			if err == nil && more != nil {
				err = more(found, out)
			}
			if err != nil {
				return err
			}
			return out.Close()
		})
	}}
}
