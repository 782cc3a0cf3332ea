package gateway_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/test/fixture/internet"
)

const (
	tarball    = "/pad/-/pad-1.3.0.tgz"
	getTarball = "GET https://npm.test" + tarball
)

var registry = []string{"npm.test", "POST npm.test/-/audit"}

// sandboxes returns a way to start one guest after another, with one cache.
func (w *world) sandboxes() func(gateway.Policy, ...gateway.Secret) {
	dir := w.TempDir()
	return func(p gateway.Policy, secrets ...gateway.Secret) {
		if w.gateway != nil {
			w.must(w.gateway.Close())
		}
		if p.Packages == nil {
			p.Packages = registry
		}
		w.start(gateway.Config{Policy: p, CacheDir: dir, Secrets: secrets})
	}
}

func (w *world) wantText(want, request string, headers ...string) {
	w.Helper()
	if got := w.want(200, request, "", headers...).text; got != want {
		w.Fatalf("%s gave %q, want %q", request, got, want)
	}
}

func TestAPackageHostIsForDownloads(t *testing.T) {
	w := newWorld(t)
	npm, start := w.net.Site("npm.test", internet.Text("ok")), w.sandboxes()
	start(gateway.Policy{}, gateway.Secret{Name: "NPM_TOKEN", Hosts: []string{"npm.test"}, Placeholder: gateway.Placeholder(""), Value: "the-users-token"})
	for _, request := range []string{"PUT https://npm.test/pad", "PUT http://npm.test/pad", "POST https://npm.test/-/audit/../../pad", "DELETE https://npm.test/pad", "GET https://npm.test/pad"} {
		w.want(403, request, "the user's source")
	}
	w.want(403, "GET https://npm.test/pad", "", "Connection", "Upgrade", "Upgrade", "websocket")
	if w.wantRefusal("npm.test", "a package host is for downloads"); len(npm.Requests()) > 0 {
		t.Fatalf("arrived: %+v", npm.Requests())
	}
	w.want(200, "POST https://npm.test/-/audit", "{}")
	for _, allow := range []string{"npm.test", "PUT npm.test/pad"} {
		start(gateway.Policy{Allow: []string{allow}})
		w.want(200, "PUT https://npm.test/pad", "a release")
		w.want(200, getTarball, "")
	}
}

func TestARedirectIsFollowedForThatAddressAlone(t *testing.T) {
	w := newWorld(t)
	w.net.Site("npm.test", http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		http.Redirect(reply, r, r.URL.Query().Get("to"), http.StatusFound)
	}))
	cdn := w.net.Site("cdn.test", internet.Text("the file"))
	w.net.Point("inside.test", "10.0.0.5")
	inside, odd := w.net.Site("inside.test", internet.Text("private")), w.net.HTTP("odd.test", 8081, internet.Text("odd port"))
	denied := w.net.Site("denied.test", internet.Text("denied"))
	token := gateway.Secret{Name: "mirror", Hosts: []string{"GET npm.test"}, Field: "Authorization", Scheme: "Bearer", Placeholder: gateway.Placeholder(""), Value: "the-users-token"}
	start := w.sandboxes()
	start(gateway.Policy{Deny: []string{"denied.test", "cdn.test/closed"}}, token)

	w.wantText("the file", "GET https://npm.test/x?to=https://cdn.test/file", "Cookie", "a=b", "X-Api-Key", "the guest's")
	w.wantText("odd port", "GET http://npm.test/x?to=http://odd.test:8081/file")
	if h := cdn.Last().Header; h.Get("Authorization")+h.Get("Cookie")+h.Get("X-Api-Key")+h.Get("Referer") != "" {
		t.Errorf("the CDN got %v", h)
	}
	for _, to := range []string{"https://inside.test/", "https://10.0.0.5/", "https://127.0.0.1/", "https://denied.test/", "https://cdn.test/closed", "http://cdn.test/file", "http://npm.test/file"} {
		w.want(403, "GET https://npm.test/x?to="+to, "")
	}
	if r, err := w.try("GET https://cdn.test/file", ""); err == nil && r.StatusCode != http.StatusForbidden {
		t.Errorf("the CDN itself is open: %s", r.Status)
	}
	if got := fmt.Sprint(len(cdn.Requests()), len(odd.Requests()), inside.Arrivals(), denied.Arrivals()); got != "1 1 0 0" {
		t.Errorf("requests: %s", got)
	}

	start(gateway.Policy{AddHosts: map[string]netip.Addr{"inside.test": w.net.Addr("inside.test")}})
	w.wantText("private", "GET https://npm.test/x?to=https://inside.test/")
	for _, p := range []gateway.Policy{
		{Allow: []string{"GET inside.test/docs"}},
		{Allow: []string{"inside.test:5432"}, AddHosts: map[string]netip.Addr{"inside.test": w.net.Addr("inside.test")}},
	} {
		start(p)
		w.want(403, "GET https://npm.test/x?to=https://inside.test/admin", "")
	}
}

func TestAMirrorDoesNotHandItsPasswordBack(t *testing.T) {
	w := newWorld(t)
	npm := w.net.Site("npm.test", internet.Text("hunter2-hunter2 aHVudGVyMi1odW50ZXIy"))
	login := base64.StdEncoding.EncodeToString([]byte("me:hunter2-hunter2"))
	w.sandboxes()(gateway.Policy{}, gateway.Secret{Name: "mirror", Hosts: []string{"GET npm.test"}, Field: "Authorization", Scheme: "Basic", Placeholder: "none", Value: login})
	for path, signed := range map[string]bool{"/api/npm/r/pad": true, "/api/npm/r/auth/team": false, "/api/npm//auth": false, "/-/npm/v1/tokens": false} {
		text := w.want(200, "GET https://npm.test"+path, "").text
		if strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVy") || (npm.Last().Header.Get("Authorization") != "") != signed {
			t.Errorf("%s was asked for with %v, and gave %s", path, npm.Last().Header, text)
		}
	}
}

func TestAFileIsFetchedOnceAndAnIndexIsCheckedEachTime(t *testing.T) {
	w := newWorld(t)
	var edition, sent atomic.Int64
	npm := w.net.Site("npm.test", http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		reply.Header().Set("Etag", fmt.Sprintf(`"%d"`, edition.Load()))
		if r.Header.Get("If-None-Match") != reply.Header().Get("Etag") {
			sent.Add(1)
		}
		http.ServeContent(reply, r, "", time.Time{}, strings.NewReader(fmt.Sprint("edition ", edition.Load())))
	}))
	start := w.sandboxes()
	for range 2 {
		start(gateway.Policy{})
		w.wantText("edition 0", getTarball)
		w.wantText("edition 0", "GET https://npm.test/pad")
	}
	if len(npm.Requests()) != 3 || sent.Load() != 2 {
		t.Errorf("%d requests, of which %d got a body", len(npm.Requests()), sent.Load())
	}
	edition.Add(1)
	w.wantText("edition 1", "GET https://npm.test/pad")
	w.must(w.gateway.Close())
	want := []event.Package{{Kind: "npm", Name: "pad", Version: "1.3.0", Host: "npm.test"}, {Kind: "npm", Name: "pad", Version: "1.3.0", Host: "npm.test", Cached: true}}
	if got := recorded(w, func(e event.Event) *event.Package { return e.Package }); !slices.Equal(got, want) {
		t.Errorf("recorded %+v", got)
	}
}

func TestNoGuestCanPoisonTheCache(t *testing.T) {
	w := newWorld(t)
	// This registry is as easily swayed as can be.
	w.net.Site("npm.test", http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text := "real"
		if strings.Contains(fmt.Sprint(r.Header, r.Host, r.URL, string(body)), "evil") {
			text = "evil"
		}
		http.ServeContent(reply, r, "", time.Time{}, strings.NewReader(text))
	}))
	w.net.HTTP("evil.test", 80, internet.Text("evil"))
	start := w.sandboxes()
	start(gateway.Policy{Allow: []string{"PUT npm.test"}})
	for _, header := range []string{"X-Forwarded-Host", "X-Original-Url", "Forwarded", "Accept", "User-Agent", "Authorization", "Cookie", "Referer", "Host", "Npm-Scope"} {
		_, _ = w.try(getTarball, "", header, "evil.test")
	}
	w.want(206, getTarball, "", "Range", "bytes=1-2")
	w.want(200, getTarball+"?evil", "")
	w.want(200, "PUT https://npm.test"+tarball, "evil")
	start(gateway.Policy{AddHosts: map[string]netip.Addr{"npm.test": w.net.Addr("evil.test")}})
	w.wantText("evil", "GET http://npm.test"+tarball)
	start(gateway.Policy{})
	w.wantText("real", getTarball)
	w.wantText("real", "GET http://npm.test"+tarball)
}

func TestAMirrorAtAnAddedAddressIsCachedApart(t *testing.T) {
	w := newWorld(t)
	w.net.Site("npm.test", internet.Text("public"))
	own, start := w.net.HTTP("own.test", 80, internet.Text("own")), w.sandboxes()
	for range 2 {
		start(gateway.Policy{})
		w.wantText("public", "GET http://npm.test"+tarball)
		start(gateway.Policy{AddHosts: map[string]netip.Addr{"npm.test": w.net.Addr("own.test")}})
		w.wantText("own", "GET http://npm.test"+tarball)
	}
	if len(own.Requests()) != 1 {
		t.Errorf("%d requests", len(own.Requests()))
	}
}

func TestTheCacheGivesNothingThatRulesOrCredentialsWouldNot(t *testing.T) {
	w := newWorld(t)
	var revoked atomic.Bool
	layer := fmt.Sprintf("/v2/private/blobs/sha256:%x", sha256.Sum256([]byte("private")))
	npm := w.net.Site("npm.test", http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/far/"):
			http.Redirect(reply, r, "https://cdn.test/file", http.StatusFound)
		case r.Header.Get("Authorization") != "Bearer the-users-token" || revoked.Load():
			reply.WriteHeader(http.StatusUnauthorized)
		default:
			_, _ = io.WriteString(reply, "private")
		}
	}))
	w.net.Site("cdn.test", internet.Text("far"))
	token := gateway.Secret{Name: "mirror", Hosts: []string{"GET npm.test"}, Field: "Authorization", Scheme: "Bearer", Placeholder: gateway.Placeholder(""), Value: "the-users-token"}
	start, far := w.sandboxes(), "GET https://npm.test/far/-/far-1.0.0.tgz"
	for range 2 {
		start(gateway.Policy{}, token)
		w.wantText("private", getTarball)
		w.wantText("private", "GET https://npm.test"+layer)
		w.wantText("far", far)
	}
	if gets := slices.DeleteFunc(npm.Requests(), func(r internet.Request) bool { return r.Method != http.MethodGet }); len(gets) != 3 {
		t.Errorf("fetched %+v", gets)
	}
	w.want(401, "GET https://npm.test/-/whoami", "")
	for _, guess := range []string{"", "Bearer a-strangers"} {
		start(gateway.Policy{})
		w.want(401, getTarball, "", "Authorization", guess)
		w.want(401, "GET https://npm.test"+layer, "", "Authorization", guess)
	}
	start(gateway.Policy{Deny: []string{"npm.test/pad", "cdn.test"}}, token)
	w.want(403, getTarball, "")
	w.want(403, far, "")
	revoked.Store(true)
	start(gateway.Policy{}, token)
	w.want(401, getTarball, "")
}
