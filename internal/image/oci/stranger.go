package oci

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/klauspost/compress/zstd"
)

// A Stranger gets images for someone who is not this computer's user: only from
// a registry, only through its own Transport, and with no login but its own.
type Stranger struct {
	Transport      http.RoundTripper
	User, Password string
}

// Open finds an image, preferably one for arch.
func (s Stranger) Open(ctx context.Context, text, arch string) (*Image, error) {
	reference, err := name.ParseReference(text)
	if err != nil || strings.HasPrefix(text, "/") || strings.HasPrefix(text, ".") {
		return nil, errors.New("that is not an image's reference; write one such as python:3.13, in small letters")
	}
	login := authn.Anonymous
	if s.User != "" {
		login = &authn.Basic{Username: s.User, Password: s.Password}
	}
	bounds := &bounded{RoundTripper: s.Transport}
	found, err := remote.Get(reference, remote.WithContext(ctx), remote.WithAuth(login), remote.WithTransport(bounds), remote.WithUserAgent("jetable"))
	if refusal, ok := errors.AsType[*transport.Error](err); ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		return nil, errors.New("the registry refused access; check the name, or give its username and password")
	} else if err != nil {
		return nil, explain(err, "", nil)
	}
	chosen, err := imageOf(found, arch)
	if err != nil {
		return nil, err
	}
	defer bounds.opened.Store(true)
	image, err := describe(chosen)
	if err == nil {
		image.open = unpackModestly
	}
	return image, err
}

// maxWindow is the most of this process's memory that a layer's compression may ask for.
const maxWindow = 32 << 20

// unpackModestly is a layer's Uncompressed, within maxWindow.
func unpackModestly(layer v1.Layer) (io.ReadCloser, error) {
	blob, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	in := bufio.NewReader(blob)
	content := unpacked{in, blob}
	switch magic, _ := in.Peek(4); { // what failed fails again, or else the digest is wrong
	case strings.HasPrefix(string(magic), "\x1f\x8b"):
		content.Reader, err = gzip.NewReader(in)
	case string(magic) == "\x28\xb5\x2f\xfd": // with no concurrency it starts nothing that must be closed
		content.Reader, err = zstd.NewReader(in, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		_ = blob.Close()
		return nil, err
	}
	return content, nil
}

type unpacked struct {
	io.Reader
	io.Closer
}

func (u unpacked) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = fmt.Errorf("its zstd window is over %d MiB; push the image with gzip, or a lower level of zstd", maxWindow>>20)
	}
	return n, err
}

// maxDocument is the most bytes in a reply that is not a layer, and so is read into memory.
const maxDocument = 4 << 20

type bounded struct {
	http.RoundTripper
	// opened is set once the configuration, which is a blob as layers are, has been read.
	opened atomic.Bool
}

func (b *bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := b.RoundTripper.RoundTrip(r)
	for r.Response != nil { // back to the request that was redirected
		r = r.Response.Request
	}
	isBlob := r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") && r.URL.RawQuery == "" // one for a token has a query
	if err == nil && (!isBlob || !b.opened.Load() || reply.StatusCode != http.StatusOK) {
		reply.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(reply.Body, maxDocument), reply.Body}
	}
	return reply, err
}
