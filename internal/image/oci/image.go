package oci

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/jetable/jetable/internal/image/ext4"
)

// An Image is one that has been found, and whose layers are yet to be read.
type Image struct {
	// Digest is that of its configuration, which is what Docker calls its ID.
	Digest string
	Arch   string
	Env    []string
	// Config says how a container of it is run.
	Config v1.Config

	whole   v1.Image
	layers  []v1.Layer
	digests []v1.Hash
	// open returns a layer as a tar file.
	open func(v1.Layer) (io.ReadCloser, error)
}

func describe(image v1.Image) (*Image, error) {
	raw, err := image.RawConfigFile()
	if err != nil {
		return nil, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	if !runs(config.OS, config.Architecture) {
		return nil, fmt.Errorf("it is for %.40q on %.40q; choose one for Linux on amd64 or arm64", config.OS, config.Architecture)
	}
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	if len(layers) != len(config.RootFS.DiffIDs) {
		return nil, errors.New("its manifest and its configuration list different layers")
	}
	described := &Image{Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(raw)), Arch: config.Architecture, Config: config.Config, whole: image, layers: layers, digests: config.RootFS.DiffIDs, open: v1.Layer.Uncompressed}
	for _, pair := range config.Config.Env {
		// These describe the image's own user, and commands run as jetable's.
		name, _, ok := strings.Cut(pair, "=")
		if ok && name != "HOME" && name != "USER" && !strings.Contains(pair, "\x00") {
			described.Env = append(described.Env, pair)
		}
	}
	return described, nil
}

// Unpack gives each layer to apply, lowest first, as a tar file. If it fails,
// what apply has been given is not to be believed.
func (i *Image) Unpack(ctx context.Context, apply func(io.Reader) error, progress io.Writer) error {
	for n, layer := range i.layers {
		m := &meter{ctx: ctx, progress: progress, label: fmt.Sprintf("layer %d of %d", n+1, len(i.layers))}
		content, err := i.open(layer)
		if err == nil {
			err = m.unpack(content, i.digests[n], apply)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.label, err)
		}
	}
	return nil
}

// A meter counts what is read of one layer.
type meter struct {
	ctx      context.Context
	progress io.Writer
	label    string
	bytes    int64
}

func (m *meter) unpack(content io.ReadCloser, digest v1.Hash, apply func(io.Reader) error) error {
	defer content.Close()
	sum := sha256.New()
	counted := bufio.NewReaderSize(io.TeeReader(content, io.MultiWriter(sum, m)), 256<<10)
	if err := apply(counted); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, counted); err != nil {
		return err
	}
	if digest.String() != fmt.Sprintf("sha256:%x", sum.Sum(nil)) {
		return errors.New("it does not match its digest, so it is damaged or forged")
	}
	return nil
}

func (m *meter) Write(p []byte) (int, error) {
	const step = 8 << 20
	before := m.bytes
	if m.bytes += int64(len(p)); m.bytes > ext4.MaxBytes {
		return 0, ext4.ErrTooLarge
	}
	if before/step != m.bytes/step {
		fmt.Fprintf(m.progress, "%s: %d MB\n", m.label, m.bytes/1e6)
	}
	return len(p), context.Cause(m.ctx)
}
