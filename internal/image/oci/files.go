package oci

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// Flatten writes the image's files, as its last layer leaves them, for a guest to unpack.
func (i *Image) Flatten(out *tar.Writer) error {
	files := mutate.Extract(i.whole)
	defer files.Close()
	for in := tar.NewReader(files); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, files) // a layer's fault may come after the archive's end
			return err
		} else if err != nil {
			return err
		}
		header.Uname, header.Gname = "", "" // the guest's tar would take these for its own accounts
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.Copy(out, in); err != nil {
			return err
		}
	}
}

// Artifact returns the one layer of what a registry keeps beside images, such as a dev container's feature.
func (s Source) Artifact(ctx context.Context) (io.ReadCloser, error) {
	found, err := s.get(ctx)
	if err != nil {
		return nil, err
	}
	artifact, err := found.Image()
	if err != nil {
		return nil, err
	}
	layers, err := artifact.Layers()
	if err != nil {
		return nil, fmt.Errorf("read its manifest: %w", err)
	}
	if len(layers) != 1 {
		return nil, errors.New("it is not one archive; check the name")
	}
	return layers[0].Compressed()
}
