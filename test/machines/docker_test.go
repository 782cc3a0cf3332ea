//go:build linux && slow

package machines

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func init() { box.Also(box.Tools()) }

// probeLayer holds testdata/probe, and trusts the test internet's authority as
// a real image trusts the public ones. It does not know jetable's.
func probeLayer(t *testing.T) []byte {
	dir := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "./testdata/probe")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	box.New(t).Write(filepath.Join(dir, "etc/ssl/certs/ca-certificates.crt"), string(box.Authority().PEM()))
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := archive.AddFS(os.DirFS(dir)); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	return layer.Bytes()
}

// serveRegistry serves one image at ghcr.io. Like the public ones, it sends blobs from another host.
func serveRegistry(outside *internet.Internet, layer []byte) (blobs *internet.Server) {
	const oci = "application/vnd.oci.image."
	content := map[string][]byte{}
	digest := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	describe := func(kind string, data []byte) string {
		content[digest(data)] = data
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, oci+kind, digest(data), len(data))
	}
	config := fmt.Appendf(nil, `{"os":"linux","architecture":%q,"config":{"Entrypoint":["/probe"]},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(layer))
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`,
		oci+"manifest.v1+json", describe("config.v1+json", config), describe("layer.v1.tar", layer))

	outside.Site("ghcr.io", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, "https://blobs.test/"+path.Base(r.URL.Path), http.StatusTemporaryRedirect)
		case strings.Contains(r.URL.Path, "/manifests/"):
			w.Header().Set("Content-Type", oci+"manifest.v1+json")
			w.Header().Set("Content-Length", strconv.Itoa(len(manifest)))
			w.Header().Set("Docker-Content-Digest", digest(manifest))
			_, _ = w.Write(manifest)
		}
	}))
	return outside.Site("blobs.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(content[path.Base(r.URL.Path)])
	}))
}

func TestDockerRunsInASandbox(t *testing.T) {
	const (
		probe = " ghcr.io/probe "
		token = "the-real-token-0123456789"
	)
	outside := internet.InNamespace(t, filepath.Dir(box.Roots()))
	blobs := serveRegistry(outside, probeLayer(t))
	outside.Site("ok.test", internet.Text("fetched from outside"))
	forbidden := outside.Site("no.test", internet.Text("forbidden"))
	api := outside.Site("api.test", internet.Text("welcome"))

	b := box.New(t)
	b.Env = append(b.Env, "TOKEN="+token)
	b.Write("page", "a page of the project")
	s := b.Start("--image", box.ToolsImage, "--name", "docker", "--network", "lab", "-p", "18080:8080",
		"--allow", "ok.test", "--secret", "TOKEN@api.test")

	s.Must("docker pull" + probe)
	if blobs.Arrivals() == 0 {
		t.Error("the blobs did not come by the redirect")
	}

	t.Run("containers on a bridge find each other, and a port is published", func(t *testing.T) {
		s, b := s.For(t), b.For(t)
		s.Must(`docker network create app
			docker run -d --network app --name site -p 8080:80 -v "$PWD:/project"` + probe + `serve /project
			` + get + `--retry 30 --retry-delay 1 --retry-all-errors localhost:8080/page
			docker run --network app -v "$PWD:/project"` + probe + `get http://site/page /project/copy`)
		want(t, b.Read("copy"), "a page of the project")
		want(t, b.Host(get+"127.0.0.1:18080/page"), "a page of the project")
		want(t, b.Must("run", "--network", "lab", "--", "curl", "-fsS", "docker:8080/page"), "a page of the project")
	})

	t.Run("the sandbox's rules hold in a container", func(t *testing.T) {
		r := s.For(t).Sh("docker run --privileged --network app" + probe + "get http://no.test /dev/stdout")
		want(t, r.Stderr, "403", "jetable allow")
		if forbidden.Arrivals() > 0 {
			t.Error("no.test was reached")
		}
		wantReceipt(t, b, s, "no.test", false)
	})

	t.Run("an unmodified Dockerfile fetches by HTTPS", func(t *testing.T) {
		b.For(t).Write("plain/Dockerfile", "FROM"+probe+`
			RUN ["/probe", "get", "https://ok.test", "/fetched"]`)
		want(t, s.For(t).Must("docker build -t plain plain >&2; docker cp $(docker create plain none):/fetched -"), "fetched from outside")
	})

	t.Run("a container and a build trust the gateway by themselves", func(t *testing.T) {
		s := s.For(t)
		const fetch = probe + "get https://api.test/run /dev/stdout"
		want(t, s.Must("docker run -e TOKEN"+fetch), "welcome")

		b.For(t).Write("secret/Dockerfile", "FROM"+probe+`
			RUN --mount=type=secret,id=TOKEN ["/probe", "get", "https://api.test/build", "/fetched"]`)
		s.Must("docker build -t secret --secret id=TOKEN secret")
		bundle := s.Must("docker cp $(docker create secret none):/etc/ssl/certs/ca-certificates.crt - | tar xO")
		box.Equal(t, bundle+"\n", string(box.Authority().PEM()))
		requests := api.Requests()
		if len(requests) != 2 {
			t.Fatalf("api.test got %+v", requests)
		}
		for _, request := range requests {
			want(t, request.Header.Get("Authorization"), token)
		}
	})
}
