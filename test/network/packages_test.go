//go:build linux

package network

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestASecondProjectGetsTheRegistrysOwnBytes(t *testing.T) {
	b, n := setUp(t)
	b.Write(filepath.Join(b.Home, ".npmrc"), "registry=https://npm.test/\n//npm.test/:_authToken=${TOKEN}\n")
	registry := n.Site("npm.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.Header.Get("X-Sway") != "" {
			internet.Text("poison")(w, r)
		} else {
			internet.Text("the registry's own")(w, r)
		}
	}))
	const get = `curl -sS https://npm.test/pad/-/pad-1.3.0.tgz`
	first := b.Must("run", "--", "sh", "-c", get+` -X PUT -d poison -H 'Authorization: Bearer a-strangers';`+get+` -H 'X-Sway: x';`+get+`; env; cat ~/.npmrc; true`)
	if wantIn(t, first, "a package host is for downloads", "poison", "the registry's own"); len(registry.Requests()) != 2 || strings.Contains(first, token) {
		t.Errorf("the registry got %+v, and the guest said %s", registry.Requests(), first)
	}

	b.Project = t.TempDir()
	box.Equal(t, b.Must("run", "--", "sh", "-c", get), "the registry's own")
	if got := report(t, b).Packages; len(got) != 1 || got[0].Name != "pad" || got[0].Version != "1.3.0" || !got[0].Cached {
		t.Errorf("the receipt lists %+v", got)
	}
	wantIn(t, b.Must("receipt"), "pad", "1.3.0")
}
