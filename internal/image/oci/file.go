package oci

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/internal/host/tarfile"
	"github.com/jetable/jetable/internal/image/ext4"
)

const indexFile = "index.json"

// split parts a file's path from the tag that may follow it.
func (s Source) split() (path, tag string) {
	path = string(s)
	for {
		at := strings.LastIndexByte(path, ':')
		if _, err := os.Stat(path); err == nil {
			return path, strings.TrimPrefix(string(s[len(path):]), ":")
		} else if at < 0 {
			return string(s), ""
		}
		path = path[:at]
	}
}

// Stamp changes when a file's image may have. It is empty for a registry's, and for a file that is gone.
func (s Source) Stamp() string {
	if !s.IsFile() {
		return ""
	}
	path, _ := s.split()
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		info, err = os.Stat(filepath.Join(path, indexFile))
	}
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
}

var errNoImage = errors.New("it is neither an OCI layout nor an archive of one or from `docker save`")

func (s Source) openFile(ctx context.Context, arch, scratch string) (v1.Image, error) {
	path, tag := s.split()
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; check the path", errors.Unwrap(err))
	case info.IsDir():
		return openLayout(path, arch, tag)
	case !info.Mode().IsRegular():
		return nil, errNoImage
	}
	if path, err = gunzip(path, scratch); err != nil {
		return nil, err
	}
	// What `docker save` writes may be a layout too, but then lists platforms that it does not hold.
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	saved, err := tarball.LoadManifest(open)
	if err != nil {
		if err := extractLayout(ctx, path, scratch); err != nil {
			return nil, fmt.Errorf("%w (%w)", errNoImage, err)
		}
		return openLayout(scratch, arch, tag)
	}
	if tag == "" && len(saved) == 1 {
		return tarball.Image(open, nil)
	}
	var tags []string
	for _, image := range saved {
		tags = append(tags, image.RepoTags...)
	}
	if wanted, err := name.NewTag(tag); err == nil {
		if image, err := tarball.Image(open, &wanted); err == nil {
			return image, nil
		}
	}
	return nil, fmt.Errorf("it holds %.500q; choose one by adding :TAG to the path", tags)
}

func openLayout(dir, arch, tag string) (v1.Image, error) {
	if info, err := os.Stat(filepath.Join(dir, indexFile)); err != nil || !info.Mode().IsRegular() {
		return nil, errNoImage
	}
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, err
	}
	return choose(index, arch, tag, 0)
}

// gunzip returns the path of the archive without its compression, if it has any.
func gunzip(path, scratch string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := gzip.NewReader(bufio.NewReader(f))
	if err != nil {
		return path, nil
	}
	path = filepath.Join(scratch, "archive")
	plain, err := os.Create(path)
	if err != nil {
		return "", err
	}
	size, err := io.Copy(plain, io.LimitReader(content, ext4.MaxBytes+1))
	if size > ext4.MaxBytes {
		err = ext4.ErrTooLarge
	}
	return path, errors.Join(err, plain.Close())
}

// extractLayout takes from an archive the regular files that a layout has, and no other name.
func extractLayout(ctx context.Context, archive, dir string) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o700); err != nil {
		return err
	}
	wanted := regexp.MustCompile(`^(index\.json|blobs/sha256/[0-9a-f]{64})$`)
	err = tarfile.UnpackDir(ctx, f, dir, tarfile.Options{MaxBytes: ext4.MaxBytes, Filter: func(header *tar.Header) (bool, error) {
		if header.Typeflag != tar.TypeReg || !wanted.MatchString(header.Name) {
			return false, nil
		}
		_ = os.Remove(filepath.Join(dir, header.Name)) // of two with one name, the later holds
		return tarfile.Private(header)
	}})
	if errors.Is(err, tarfile.ErrTooLarge) {
		return ext4.ErrTooLarge
	}
	return err
}
