//go:build linux && slow

package serve

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/layers"
	"github.com/jetable/jetable/test/fixture/sdk"
)

func TestTemplatesCachesTagsAndQuotas(t *testing.T) {
	s := serveTemplates(t, box.New(t))
	withTemplates(t, s, templateScript(t, "cache"))
	// The other tenant's last build failed, and its record is kept for a while.
	if left := slices.DeleteFunc(stored(s), func(path string) bool { return strings.Contains(path, "tenant-other/builds/") }); len(left) > 0 {
		t.Error(left)
	}
}

func TestTemplatesOfImages(t *testing.T) {
	b := box.New(t)
	path, _ := exec.LookPath("busybox")
	image := layers.Image(runtime.GOARCH, []string{"FROM_IMAGE=yes"}, layers.Busybox([]byte(b.Read(path))),
		layers.Tar(layers.File("bin/bash", "#!/bin/sh\nexec /bin/sh \"$@\"\n"), layers.File("etc/profile", "for f in /etc/profile.d/*; do . $f; done\n"), layers.File("shown/old", "")),
		layers.Tar(layers.File("shown/new", ""), layers.File("shown/.wh..wh..opq", "")))
	images, direct := registry.New(registry.Logger(log.New(io.Discard, "", 0))), atomic.Int64{}
	loopback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		direct.Add(1)
		images.ServeHTTP(w, r)
	}))
	defer loopback.Close()
	reference, err := name.ParseReference(loopback.Listener.Addr().String() + "/small:1")
	if err == nil {
		err = remote.Write(reference, image)
	}
	if direct.Store(0); err != nil || tarball.WriteToFile(filepath.Join(b.Project, "small.tar"), nil, image) != nil {
		t.Fatal("cannot store the image", err)
	}

	world := internet.InNamespace(t, filepath.Dir(box.Roots()))
	beyond := world.Site("beyond.test", images)
	world.Site("cdn.test", images)
	private := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case password != user+"-password":
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/moved/"):
			http.Redirect(w, r, "https://beyond.test/v2/small/manifests/1", http.StatusFound)
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, "https://cdn.test"+r.URL.Path, http.StatusTemporaryRedirect)
		default:
			images.ServeHTTP(w, r)
		}
	})
	world.Site("registry.test", private)
	world.Site("ghcr.io", private) // a package host, whose TLS is opened and whose redirects are followed
	login := base64.StdEncoding.EncodeToString([]byte("operator:operator-password"))
	b.Write(filepath.Join(b.Home, ".docker/config.json"), fmt.Sprintf(`{"auths": {"ghcr.io": {"auth": %q}}}`, login))

	s := serveTemplates(t, b, "--allow", "registry.test")
	withTemplates(t, s, templateScript(t, "image"), "LOOPBACK="+loopback.Listener.Addr().String())
	if left := stored(s); len(left) > 0 || beyond.Arrivals() > 0 || direct.Load() > 0 {
		t.Error(left, beyond.Arrivals(), direct.Load())
	}
}

func TestKillingTheServerDuringABuild(t *testing.T) {
	s := serveTemplates(t, box.New(t))
	folders := func() []os.DirEntry {
		entries, _ := os.ReadDir(local.Home(s.Box.Dirs()).Sandboxes())
		return entries
	}
	withTemplates(t, s, `await build(here().fromBaseImage().runCmd('echo first >note'), 'kept')`)
	settled := len(folders()) // a step, and the template

	for _, moment := range []struct{ name, steps, await string }{
		{"in a step", `.runCmd('echo under way; sleep 1d')`, "under way"},
		{"as it is being stored", `.setReadyCmd('echo second >note')`, ""},
	} {
		ids := withTemplates(t, s, `
			const info = await Template.buildInBackground(here().fromBaseImage().runCmd('echo first >note')`+moment.steps+`, 'kept')
			while (process.env.AWAIT && !(await Template.getBuildStatus(info)).logEntries.some((entry) => entry.message === process.env.AWAIT))
				await new Promise((resolve) => setTimeout(resolve, 100))
			console.log(JSON.stringify(info))`, "AWAIT="+moment.await)
		if moment.await == "" {
			box.Await(t, "the snapshot's folder", func() bool { return len(folders()) == settled+2 })
		}
		s.Stop(syscall.SIGKILL)
		s.Start()
		withTemplates(t, s, `
			const { status, reason } = await Template.getBuildStatus(`+ids+`)
			assert.deepEqual([status, /server stopped/.test(reason.message)], ['error', true], '`+moment.name+`')
			assert.equal(await within('kept', 'cat note'), 'first')`)
		box.Await(t, "what was half made to go", func() bool { return len(folders()) == settled })
	}

	address := withTemplates(t, s, `
		const headers = { 'X-Api-Key': process.env.E2B_API_KEY }
		const { templateID } = await (await fetch(process.env.E2B_API_URL + '/v3/templates', { method: 'POST', headers, body: '{"name": "kept"}' })).json()
		console.log((await (await api('/templates/' + templateID + '/files/' + 'a'.repeat(64))).json()).url)`)
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "PUT %s HTTP/1.1\r\nHost: test\r\nContent-Length: 100\r\n\r\nhalf", strings.TrimPrefix(address, s.URL))
	uploading := func() bool {
		return slices.ContainsFunc(stored(s), func(path string) bool { return strings.Contains(path, "/files/") })
	}
	box.Await(t, "the upload", uploading)
	s.Stop(syscall.SIGKILL)
	s.Start()
	if status, _ := s.Request(t, "GET", "/templates/kept", ""); status != http.StatusOK || uploading() {
		t.Error(status, stored(s))
	}
	if status, _ := s.Request(t, "DELETE", "/templates/kept", ""); status != http.StatusNoContent || len(stored(s)) > 0 {
		t.Error(status, stored(s))
	}
}

func TestATemplatesPoolStandsStill(t *testing.T) {
	s := sdk.Serve(t, box.New(t), "--pool", "1")
	awaitReady := func(n int) {
		box.Await(t, "the template's pool", func() bool { return strings.Count(s.Log(), "a sandbox of a template is ready") == n })
		s.AwaitPool(t, 1)
	}
	machines := func() int {
		entries, _ := os.ReadDir(local.Home(s.Box.Dirs()).Sandboxes())
		return len(entries)
	}
	withTemplates(t, s, `
		await build(here().fromBaseImage().setStartCmd('while sleep 0.1; do date +%s >>ticks; done', waitForFile('ticks')), 'ticking')
		await within('ticking', 'true')`)
	awaitReady(1)
	waiting, since := stored(s), time.Now().Unix()
	box.Await(t, "some seconds to pass", func() bool { return time.Now().Unix() > since+3 })
	output := withTemplates(t, s, `console.log(await within('ticking', 'echo $HOSTNAME; n=$(wc -l <ticks); until [ $(wc -l <ticks) -gt $((n + 1)) ]; do sleep 0.1; done; cat ticks'))`)
	id, ticks, _ := strings.Cut(output, "\n")
	wasWaiting := slices.ContainsFunc(waiting, func(path string) bool { return filepath.Base(path) == id })
	if last, _ := strconv.ParseInt(ticks[strings.LastIndex(ticks, "\n")+1:], 10, 64); !wasWaiting || strings.Contains(ticks, fmt.Sprint(since+2)) || last <= since+3 {
		t.Error(since, waiting, output)
	}

	awaitReady(2)
	s.Stop(syscall.SIGKILL)
	s.Start()
	s.AwaitPool(t, 1)
	box.Await(t, "only the template and a spare to be left", func() bool { return machines() == 2 })
	withTemplates(t, s, `await within('ticking', 'true')`)
	awaitReady(3)
	s.Request(t, "DELETE", "/templates/ticking", "")
	box.Await(t, "only the spare to be left", func() bool { return machines() == 1 })
}
