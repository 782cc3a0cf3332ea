//go:build linux && slow

package debian

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/layers"
)

// serveNode stands in for Node's site, whose one release passes its work on to the image's. It returns the port.
func serveNode(t *testing.T) string {
	t.Helper()
	name := "node-v18.1.0-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	var release bytes.Buffer
	zipped := gzip.NewWriter(&release)
	_, _ = zipped.Write(layers.Tar(
		layers.File(name+"/bin/node", "#!/bin/sh\ncase $1 in -v | --version) echo v18.1.0 ;; *) exec /usr/bin/node \"$@\" ;; esac\n"),
		layers.File(name+"/lib/node_modules/npm/bin/npm-cli.js", "require('/usr/bin/npm')"), layers.File(name+"/bin/npm", "#!/bin/sh\nexec /usr/bin/npm \"$@\"\n")))
	_ = zipped.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "index.json":
			fmt.Fprint(w, `[{"version": "v18.1.0", "date": "2022-05-03", "files": ["linux-x64", "linux-arm64"]}]`)
		case "SHASUMS256.txt":
			fmt.Fprintf(w, "%x  %s.tar.gz\n", sha256.Sum256(release.Bytes()), name)
		case name + ".tar.gz":
			_, _ = w.Write(release.Bytes())
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return address.Port()
}

func TestTheProjectsToolchain(t *testing.T) {
	b := box.New(t).Online()
	b.OwnStore()
	port := serveNode(t)
	b.Env = append(b.Env, "NVM_NODEJS_ORG_MIRROR=http://"+wire.HostName+":"+port)
	// The makers' own sites are denied, so that Python cannot be had, and Go only from its proxy.
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), "host-port = ["+port+"]\ndeny = ['@github', '*.jdx.dev', 'www.python.org', 'nodejs.org']")
	b.Write(".nvmrc", "v18.1.0\n")
	b.Write("package.json", `{"packageManager": "pnpm@9.15.0+sha512.0"}`)
	b.Write(".tool-versions", "python 3.9.1\nstrangers-plugin 1\n")
	b.Write("go.mod", "module m\ngo 1.22\n")
	b.Env = append(b.Env, "GOPROXY="+strings.TrimSpace(string(must(exec.Command("go", "env", "GOPROXY").Output()))))
	const look = "node -v; bash -lc 'node -v'; go list -m; go env GOVERSION; cd /; pnpm -v"
	for _, makes := range []bool{true, false} {
		result := b.Run("run", "--", "sh", "-c", look)
		fails(t, result, 0, "without python@3.9.1", "without strangers-plugin@1", "jetable trust")
		if result.Stdout != "v18.1.0\nv18.1.0\nm\ngo1.22.0\n9.15.0\n" || strings.Contains(result.Stderr, "once") != makes {
			t.Fatal(result)
		}
	}
	if other := b.Must("run", "--no-toolchain", "--", "node", "-v"); other == "v18.1.0" {
		t.Error("--no-toolchain has the project's Node")
	}
}

func TestAToolchainThatCannotBeHadIsTriedOnce(t *testing.T) {
	b := box.New(t)
	b.OwnStore()
	b.Env = append(b.Env, "npm_config_registry=http://127.0.0.1:1/")
	b.Write("go.mod", "module m\ngo 1.22\n")
	fails(t, b.Run("run", "--", "true"), 0, "mise could not be downloaded", "going on without go@1.22")
	if again := b.Run("run", "--", "true"); again.Status != 0 || strings.Contains(again.Stderr, "once") || !strings.Contains(again.Stderr, "without go@1.22") {
		t.Error(again)
	}

	// What the image has already costs one look.
	_ = os.Remove(filepath.Join(b.Project, "go.mod"))
	b.Write(".nvmrc", b.Must("run", "--", "node", "-v"))
	b.Must("run", "--", "true")
	if again := b.Run("run", "--", "true"); again.Status != 0 || strings.Contains(again.Stderr, "node@") {
		t.Error(again)
	}
}

func TestWhatASandboxInstalledIsKeptForItsProject(t *testing.T) {
	b := box.New(t).Online()
	b.OwnStore()
	s := b.Start()
	fails(t, b.Run("image", "keep", s.Name), 125, "installed nothing")
	s.Must(`sudo apt-get update -q && sudo apt-get install -qy hello && mkdir -p ~/.local/bin && echo echo mine >~/.local/bin/mine && chmod +x ~/.local/bin/mine
		echo planted >>~/.bashrc; sudo touch /etc/planted`)
	fails(t, b.Run("image", "keep", s.Name), 125, "installed:\n  packages: hello\n  /home/agent/.local/bin/mine (1 file, 10 B)\n", "--yes")
	b.Must("image", "keep", "--yes", s.Name)
	s.Stop()
	const look = "hello; mine; grep planted ~/.bashrc; ls /etc/planted; :"
	expect(t, b.Must("run", "--", "sh", "-c", look), "Hello, world!\nmine")

	elsewhere := b.Command("run", "--", "sh", "-c", look)
	elsewhere.Dir = t.TempDir()
	if result := b.Finish(elsewhere); result.Status != 0 || result.Stdout != "" {
		t.Error("another project:", result)
	}
	b.Must("image", "keep", "--forget")
	expect(t, b.Must("run", "--", "sh", "-c", look), "")
}

// fails checks a result's status, and that its message says each of the phrases.
func fails(t *testing.T, result box.Result, status int, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if result.Status != status || !strings.Contains(result.Stderr, phrase) {
			t.Errorf("want status %d and %q, got %v", status, phrase, result)
		}
	}
}
