package oci

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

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

func (s Source) openFile(arch, scratch string) (v1.Image, error) {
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
		if err := extractLayout(path, scratch); err != nil {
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
	_, err = save(path, content, ext4.MaxBytes)
	return path, err
}

// extractLayout takes from an archive the regular files that a layout has, and no other name.
func extractLayout(archive, dir string) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o700); err != nil {
		return err
	}
	wanted := regexp.MustCompile(`^(index\.json|blobs/sha256/[0-9a-f]{64})$`)
	for entries, room := tar.NewReader(f), int64(ext4.MaxBytes); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if name := path.Clean(header.Name); header.Typeflag == tar.TypeReg && wanted.MatchString(name) {
			size, err := save(filepath.Join(dir, name), entries, room)
			if room -= size; err != nil {
				return err
			}
		}
	}
}

func save(path string, content io.Reader, room int64) (int64, error) {
	f, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(f, io.LimitReader(content, room+1))
	if size > room {
		err = ext4.ErrTooLarge
	}
	return size, errors.Join(err, f.Close())
}
