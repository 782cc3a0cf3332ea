package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/settings/devcontainer"
)

const maxFeature = 64 << 20

// fetchedDir holds what was fetched or learnt for the project's images, and can be again.
func (b Builder) fetchedDir() string {
	return filepath.Join(b.Store().ProjectDir(b.UsersProject()), "fetched")
}

// ForgetFetched has a project's next start fetch its features again, and try the tools that it went without.
func ForgetFetched(store image.Store, project string) error {
	return os.RemoveAll(filepath.Join(store.ProjectDir(project), "fetched"))
}

// A feature is a dev container's, as the host has stored it. Its archive is hostile, and is read here only for one file.
type feature struct {
	Version  int    `json:"version"`
	Manifest string `json:"manifest"`
	Digest   string `json:"digest"`

	path string
}

// feature asks the source only once.
func (b Builder) feature(ctx context.Context, source string) (feature, error) {
	stem := filepath.Join(b.fetchedDir(), "feature-"+disk.NameFor(source))
	f, err := disk.ReadJSON[feature](stem+".json", 1)
	if f.path = stem + ".tar"; err == nil {
		return f, nil
	}
	archive, err := downloadFeature(ctx, source)
	if err != nil {
		return f, err
	}
	for in := tar.NewReader(bytes.NewReader(archive)); f.Manifest == ""; {
		header, err := in.Next()
		if err != nil {
			return f, errors.New("it is no archive with a " + devcontainer.FeatureFile + "; check its name")
		}
		if path.Clean(header.Name) == devcontainer.FeatureFile {
			text, _ := io.ReadAll(io.LimitReader(in, 256<<10)) // what is cut short does not parse
			f.Manifest = string(text)
		}
	}
	f.Version, f.Digest = 1, fmt.Sprintf("%x", sha256.Sum256(archive))
	if err := disk.WriteFile(f.path, archive, 0o600); err != nil {
		return f, err
	}
	return f, disk.WriteJSON(stem+".json", f)
}

// downloadFeature returns a plain tar archive.
func downloadFeature(ctx context.Context, source string) ([]byte, error) {
	open := oci.Source(source).Artifact
	if strings.HasPrefix(source, "https://") {
		open = func(ctx context.Context) (io.ReadCloser, error) { return get(ctx, source) }
	}
	body, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	archive, err := io.ReadAll(io.LimitReader(body, maxFeature+1))
	if plain, notZipped := gzip.NewReader(bytes.NewReader(archive)); err == nil && notZipped == nil {
		archive, err = io.ReadAll(io.LimitReader(plain, maxFeature+1))
	}
	if len(archive) > maxFeature {
		return nil, errors.New("it is over 64 MiB; check its name")
	}
	return archive, err
}

func get(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: http.DefaultClient.Transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if next.URL.Scheme != "https" || len(earlier) > 8 { // what listens on this computer has no certificate
			return errors.New("it redirects to plain HTTP, or too often")
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("the server answers %d; check the address", response.StatusCode)
	}
	return response.Body, nil
}
