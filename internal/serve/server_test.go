package serve

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/test/fixture/backend"
)

func write(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// None of these gets as far as a port.
func TestAnExposedAddressNeedsTLSAndLongKeys(t *testing.T) {
	for words, c := range map[string]Config{
		"in clear":         {Listen: ":0"},
		"--plain-http":     {Listen: "192.0.2.1:0"},
		"could be guessed": {Listen: "192.0.2.1:0", PlainHTTP: true, OperatorKey: "short"},
		"--tls-cert":       {Listen: "192.0.2.1:0", CertFile: "missing", KeyFile: "missing"},
		"give HOST:PORT":   {},
	} {
		if _, err := Listen(c); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", words, err)
		}
	}
}

func TestKeys(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key.json")
	made, err := StoredKey(path)
	again, _ := StoredKey(path)
	if info, _ := os.Stat(path); err != nil || made != again || info.Mode().Perm() != 0o600 || !regexp.MustCompile(`^e2b_[0-9a-f]{40}$`).MatchString(made) {
		t.Error(made, again, err)
	}
	if key, err := StoredKey("testdata/key-1.json"); key != "e2b_"+strings.Repeat("0", 40) {
		t.Error(key, err)
	}

	read := func(text string) (Tenants, error) {
		c := Config{OperatorKey: "first", KeysFile: write(t, []byte(text)), Limits: service.DefaultLimits()}
		text, err := c.readKeysFile()
		if err != nil {
			t.Fatal(err)
		}
		return c.parseKeys(text)
	}
	got, err := read("\ufeff# tenants\r\n\r\nSearch\tone max-cpus=1.5 # until May\r\n search two max-disk=2G share-image=a,b\r\nmail three")
	if want := map[string]string{"first": Operator, "one": "search", "two": "search", "three": "mail"}; !maps.Equal(got.Keys, want) {
		t.Error(got, err)
	}
	if l := got.Quotas["search"]; len(got.Quotas) != 1 || l.Use != (service.Use{CPUs: 1.5, Disk: 2 << 30}) || l.Stored != 100 || len(l.Images) != 2 {
		t.Error(got.Quotas)
	}
	for _, text := range []string{
		"secret", "a secret\nb secret", "a/b secret", "a key secret", "a first", "a max-rate=5", "a key secret=1", "a key max-rate=secret", "a key max-cpus=NaN", "a key max-per-tenant=0",
	} {
		if _, err := read(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestHealthAndMetricsOverTLS(t *testing.T) {
	authority, err := ca.LoadOrCreate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := authority.Leaf("localhost")
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
	s, err := Listen(Config{
		Listen: "0", OperatorKey: "first", KeysFile: write(t, []byte("other second")), Limits: service.DefaultLimits(), Log: slog.New(slog.DiscardHandler),
		CertFile: write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Certificate[0]})),
		KeyFile:  write(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	if err != nil {
		t.Fatal(err)
	}
	memory, served := &backend.Memory{}, make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	go func() { served <- s.Serve(ctx, memory, func() {}) }()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.PEM())
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "localhost"}}}
	want := func(method, path, key string, status int, words string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), method, s.URL+path, nil)
		request.Header.Set("X-Api-Key", key)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if text, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(text), words) || strings.Contains(string(text), "private") {
			t.Errorf("%s: %d %s", path, response.StatusCode, text)
		}
	}
	want("GET", "/health", "", 200, "ok")
	want("POST", "/sandboxes", "", 401, "API key")
	want("POST", "/sandboxes", "second", 201, `"domain":"localhost:`)
	want("GET", "/metrics", "", 401, "operator")
	want("GET", "/metrics", "second", 401, "operator")
	want("GET", "/metrics", "first", 200, `jetable_sandboxes{tenant="other",state="running"} 1`)
	want("GET", "/metrics", "first", 200, `jetable_request_seconds_count{protocol="e2b",route="POST /sandboxes",status="201"} 1`)
	memory.Fail(errors.New("a private path is full"))
	want("GET", "/health", "", 503, "log")
	want("POST", "/sandboxes", "first", 500, "reference")
	stop()
	if err := <-served; err != nil {
		t.Error(err)
	}
}
