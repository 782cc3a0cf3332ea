// Package oci reads container images: from a registry, an OCI layout or an
// archive. It needs no Docker daemon. Every layer is checked against the digest
// that the image gives for it.
package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// A Source is a registry's reference, or an absolute path that may end in :TAG.
type Source string

// Parse reports whether text is a Source, as opposed to a plain name. A relative path starts from dir.
func Parse(text, dir string) (Source, bool) {
	path, isPath := text, text == "." || text == ".."
	for _, transport := range []string{"oci:", "oci-archive:", "docker-archive:"} {
		if rest, ok := strings.CutPrefix(text, transport); ok {
			path, isPath = rest, true
		}
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	for _, suffix := range []string{".tar", ".tar.gz", ".tgz"} {
		isPath = isPath || strings.HasSuffix(path, suffix)
	}
	switch {
	case filepath.IsAbs(path):
		return Source(filepath.Clean(path)), true
	case isPath || strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../"):
		return Source(filepath.Join(dir, path)), true
	}
	return Source(strings.TrimPrefix(text, "docker://")), strings.ContainsAny(text, ":/@")
}

// IsFile reports whether the image is on this computer.
func (s Source) IsFile() bool { return filepath.IsAbs(string(s)) }

// Open finds the image, preferably one for arch. What it has to unpack goes in scratch.
func (s Source) Open(ctx context.Context, arch, scratch string) (*Image, error) {
	var image v1.Image
	var err error
	if s.IsFile() {
		image, err = s.openFile(ctx, arch, scratch)
	} else {
		image, err = s.openRemote(ctx, arch)
	}
	if err != nil {
		return nil, err
	}
	return describe(image)
}

func (s Source) openRemote(ctx context.Context, arch string) (v1.Image, error) {
	found, err := s.get(ctx)
	if err != nil {
		return nil, err
	}
	return imageOf(found, arch)
}

func imageOf(found *remote.Descriptor, arch string) (v1.Image, error) {
	if !found.MediaType.IsIndex() {
		return found.Image()
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	return choose(index, arch, "", 0)
}

func (s Source) get(ctx context.Context) (*remote.Descriptor, error) {
	reference, err := name.ParseReference(string(s))
	if err != nil {
		return nil, errors.New("that is not an image's reference; write one such as golang:1.26, in small letters, or a path that starts with ./")
	}
	// A public image needs no login, so one that cannot be read stops nothing yet.
	login, unreadable := authn.Resolve(ctx, authn.DefaultKeychain, reference.Context())
	if unreadable != nil {
		login = authn.Anonymous
	}
	found, err := remote.Get(reference, remote.WithContext(ctx), remote.WithAuth(login), remote.WithUserAgent("jetable"))
	if err != nil {
		return nil, explain(err, reference.Context().RegistryStr(), unreadable)
	}
	return found, nil
}

func explain(err error, registry string, unreadable error) error {
	refusal, ok := errors.AsType[*transport.Error](err)
	denied := ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden)
	switch {
	case !ok:
		return fmt.Errorf("%w; check the name and the network", err)
	case denied && unreadable != nil:
		return fmt.Errorf("the registry refused access, and your login could not be read (%w); check the name, or credsStore in Docker's config.json", unreadable)
	case denied:
		return fmt.Errorf("the registry refused access; check the name, or run `docker login %s`", registry)
	case refusal.StatusCode == http.StatusNotFound:
		return errors.New("the registry has no such image; check the name and the tag")
	}
	return err
}

// choose picks from an index, which lists one image's platforms or, in a layout, several images.
func choose(index v1.ImageIndex, arch, tag string, depth int) (v1.Image, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var best *v1.Descriptor
	var tags []string
	for _, entry := range manifest.Manifests {
		short, long := entry.Annotations["org.opencontainers.image.ref.name"], entry.Annotations["io.containerd.image.name"]
		if label := cmp.Or(long, short); label != "" && depth == 0 && !slices.Contains(tags, label) {
			tags = append(tags, label)
		}
		if tag != "" && tag != short && !strings.HasSuffix("/"+long, "/"+tag) {
			continue
		}
		if p := entry.Platform; p == nil && best == nil || p != nil && runs(p.OS, p.Architecture) &&
			(best == nil || p.Architecture == arch && (best.Platform == nil || best.Platform.Architecture != arch)) {
			best = &entry
		}
	}
	switch {
	case len(tags) > 1 && tag == "" || best == nil && tag != "":
		return nil, fmt.Errorf("it holds %.500q; choose one by adding :TAG to the path", tags)
	case best == nil || depth > 4:
		return nil, errors.New("it has no image for Linux on amd64 or arm64")
	case !best.MediaType.IsIndex():
		return index.Image(best.Digest)
	}
	if index, err = index.ImageIndex(best.Digest); err != nil {
		return nil, err
	}
	return choose(index, arch, "", depth+1)
}

func runs(system, arch string) bool { return system == "linux" && (arch == "amd64" || arch == "arm64") }
