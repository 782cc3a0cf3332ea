package oci

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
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
	return describe(chosen)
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
