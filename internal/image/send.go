package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/tarfile"
)

// Send writes the image for another store's Receive.
func (i Image) Send(w io.Writer) error {
	packed, err := zstd.NewWriter(w)
	if err != nil {
		return err
	}
	if err := tarfile.PackDir(packed, i.Dir); err != nil {
		packed.Reset(io.Discard) // what was sent must not look whole
		return errors.Join(err, packed.Close())
	}
	return packed.Close()
}

// Receive adds what Send wrote, under id unless that is here already, and makes it the next version of name.
func (s Store) Receive(ctx context.Context, name, id string, r io.Reader) error {
	if err := errors.Join(CheckName(name), CheckName(id)); err != nil {
		return err
	}
	lock, err := s.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer lock.Close()
	received, err := s.ByID(id)
	if errors.Is(err, ErrNotFound) {
		received, err = s.Add(id, func(dir string) (Image, error) {
			if err := unpackSent(ctx, dir, r); err != nil {
				return Image{}, fmt.Errorf("the image did not arrive whole: %w", err)
			}
			sent, err := disk.ReadJSON[Image](filepath.Join(dir, "image.json"), formatVersion)
			sent.Parent = "" // it stayed behind
			return sent, err
		})
	}
	if err != nil {
		return err
	}
	return s.Name(name, received)
}

func unpackSent(ctx context.Context, dir string, r io.Reader) error {
	unpacked, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(64<<20))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	return tarfile.UnpackDir(ctx, unpacked, dir, tarfile.Options{Filter: tarfile.Private})
}
