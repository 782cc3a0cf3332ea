package oci

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func TestAMissingCredentialHelperStopsNoPublicImage(t *testing.T) {
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/private/") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	defer server.Close()
	address, home := server.Listener.Addr().String(), t.TempDir()
	must(0, remote.Write(must(name.ParseReference(address+"/public:1")), marked("amd64", "public")))
	t.Setenv("HOME", home)
	t.Setenv("DOCKER_CONFIG", home)
	must(0, os.WriteFile(filepath.Join(home, "config.json"), []byte(`{"credsStore": "uninstalled"}`), 0o600))

	if got := read(t, Source(address+"/public:1")); got != "public" {
		t.Error(got)
	}
	if got := read(t, Source(address+"/private:1")); !strings.Contains(got, "docker-credential-uninstalled") || !strings.Contains(got, "credsStore") {
		t.Error(got)
	}
}
