package local

import (
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/layers"
)

func TestAFeatureAtAnAddressIsFetchedOnce(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		zipped := gzip.NewWriter(w)
		_, _ = zipped.Write(layers.Tar(layers.File("."+r.URL.Path, `{"id": "f"}`)))
		_ = zipped.Close()
	}))
	http.DefaultClient.Transport = server.Client().Transport
	t.Cleanup(func() { http.DefaultClient.Transport = nil })
	b := At(dirs.Dirs{Data: t.TempDir()}).Builder(settings.Settings{Project: "/project"})
	if _, err := b.feature(t.Context(), server.URL+"/other"); err == nil || !strings.Contains(err.Error(), "no archive with") {
		t.Error(err)
	}
	for range 2 {
		if f, err := b.feature(t.Context(), server.URL+"/devcontainer-feature.json"); f.Manifest != `{"id": "f"}` {
			t.Error(f, err)
		}
		server.Close()
	}
}
