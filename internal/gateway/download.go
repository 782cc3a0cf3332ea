package gateway

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/gateway/cache"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// isDownload reports whether a request to t is one that a package preset is for.
func (g *Gateway) isDownload(t rule.Target, r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && t.Name != wire.HostName && g.packages.Request(t, requestOf(r)).Allowed
}

func requestOf(r *http.Request) rule.Request {
	return rule.Request{Method: r.Method, Path: r.URL.EscapedPath(), Uploads: r.ContentLength != 0 || r.Header.Get("Upgrade") != ""}
}

// download answers a request to a package host, from the cache if it can, and records the package.
func (s *session) download(r *http.Request) (reply *http.Response, err error) {
	artifact, isArtifact := cache.Identify(r.URL.Path)
	hit := false
	if plain, ok := s.plainRequest(r, isArtifact && !artifact.Moves); !ok {
		reply, _, err = s.follow(r)
	} else {
		reply, hit, err = s.throughCache(plain, artifact, isArtifact && !artifact.Moves && !wantsFresh(r))
	}
	if err == nil && artifact.Name != "" && reply.StatusCode/100 == 2 && (r.Method == http.MethodGet || artifact.Kind == "oci") {
		s.log.fetched(event.Package{Kind: artifact.Kind, Name: artifact.Name, Version: artifact.Version, Host: s.target.Host(), Cached: hit})
	}
	return reply, err
}

// wantsFresh is how a client asks again for a file that failed its check.
func wantsFresh(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Cache-Control")+r.Header.Get("Pragma"), "no-cache")
}

// plainRequest returns the request with only the headers that are part of its key, so that
// no other can sway the reply. It is not ok for one that needs more, and so passes the cache by.
func (s *session) plainRequest(r *http.Request, unchanging bool) (plain *http.Request, ok bool) {
	if s.cache == nil || r.Method != http.MethodGet || len(s.headers) > 0 {
		return nil, false
	}
	plain = r.Clone(r.Context())
	plain.Header, plain.Trailer = http.Header{"User-Agent": {"jetable"}}, nil
	for name, values := range r.Header {
		switch {
		case authenticates(name), !unchanging && (name == "Accept" || name == "Accept-Encoding"):
			plain.Header[name] = values
		case name == "Range", name == "Cookie", strings.HasPrefix(name, "If-"), s.isSecretsField(name):
			return nil, false
		case strings.HasPrefix(name, "X-") && !strings.HasPrefix(name, "X-Nuget-") && name != "X-Gemfile-Source":
			return nil, false
		}
	}
	if product := strings.Fields(r.UserAgent()); len(product) > 0 && !unchanging { // some indexes suit their reply to the client
		plain.Header.Set("User-Agent", product[0])
	}
	return plain, true
}

func (s *session) isSecretsField(header string) bool {
	return slices.ContainsFunc(s.secrets, func(b *brokered) bool { return strings.EqualFold(b.Field, header) })
}

// throughCache gives what is kept only if the host would have given it to this sandbox too.
func (s *session) throughCache(r *http.Request, artifact cache.Artifact, unchanging bool) (_ *http.Response, hit bool, _ error) {
	keyed, private := r.Header.Clone(), false
	for name := range r.Header {
		if private = private || authenticates(name); artifact.Digest != "" { // a registry's tokens last for minutes, and the content is checked
			delete(keyed, name)
		}
	}
	key := fmt.Sprintf("%q %q %q %q %q %t", r.URL, r.Host, s.serverName, s.policy.AddHosts[s.target.Name], keyed, private)
	entry, ask := s.cache.Open(key), r
	if entry != nil && !s.wouldFollow(r.Context(), entry.Hops) {
		_, entry = entry.Close(), nil
	}
	switch {
	case entry == nil:
	case unchanging && (!private || s.stillAdmits(r, entry.Hops)):
		return cached(r, entry), true, nil
	case !unchanging:
		ask = r.Clone(r.Context())
		for stored, condition := range map[string]string{"Etag": "If-None-Match", "Last-Modified": "If-Modified-Since"} {
			if value := entry.Header.Get(stored); value != "" && (stored == "Etag" || entry.Header.Get("Etag") == "") && artifact.Kind == "" {
				ask.Header.Set(condition, value)
			}
		}
	}
	reply, hops, err := s.follow(ask)
	if entry != nil && err == nil && reply.StatusCode == http.StatusNotModified {
		_ = reply.Body.Close()
		return cached(r, entry), true, nil
	} else if entry != nil {
		_ = entry.Close()
	}
	if err == nil && mayKeep(reply, artifact) {
		header := reply.Header.Clone()
		for _, name := range []string{"Set-Cookie", "Date", "Age", "Content-Length"} {
			header.Del(name)
		}
		reply.Body = s.cache.Keep(key, cache.Meta{Header: header, Hops: hops}, artifact.Digest, reply.Body)
	}
	return reply, false, err
}

// stillAdmits asks the host whether the request's credentials get the file today.
func (s *session) stillAdmits(r *http.Request, hops []cache.Hop) bool {
	head := r.Clone(r.Context())
	head.Method = http.MethodHead
	reply, err := s.upstream.RoundTrip(head)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	next, _ := reply.Location()
	if t, ok := targetOf(next); ok && isRedirect(reply) { // which may as well be to a page for signing in
		return len(hops) > 0 && s.hop(t, next) == hops[0]
	}
	return reply.StatusCode == http.StatusOK
}

func mayKeep(reply *http.Response, artifact cache.Artifact) bool {
	delimited := reply.ContentLength >= 0 || len(reply.TransferEncoding) > 0 || reply.ProtoMajor > 1 // or a cut would pass for the end
	if reply.StatusCode != http.StatusOK || !delimited || artifact.Moves {
		return false
	} else if artifact.Kind != "" { // and no portal's page in its place
		return !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html")
	}
	return reply.Header.Get("Etag")+reply.Header.Get("Last-Modified") != "" && !strings.Contains(reply.Header.Get("Cache-Control"), "no-store")
}

func cached(r *http.Request, e *cache.Entry) *http.Response {
	e.Header.Set("Content-Length", strconv.FormatInt(e.Size, 10))
	return &http.Response{StatusCode: http.StatusOK, Request: r, Header: e.Header, Body: e, ContentLength: e.Size}
}
