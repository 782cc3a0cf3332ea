package npm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// tarball is every package's content: a program, and entries that must not come along.
func tarball() []byte {
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	w := tar.NewWriter(zipped)
	_ = w.WriteHeader(&tar.Header{Name: "package/cli.js", Mode: 0o4777})
	_ = w.WriteHeader(&tar.Header{Name: "package/../../escape"})
	_ = w.WriteHeader(&tar.Header{Name: "package/link", Typeflag: tar.TypeSymlink, Linkname: "/etc"})
	_, _ = w.Close(), zipped.Close()
	return b.Bytes()
}

// archive returns the files of a package's archive, from a registry that has these manifests.
func archive(t *testing.T, spec string, manifests map[string]string) (map[string]string, error) {
	sum := sha512.Sum512(tarball())
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fields, ok := manifests[r.URL.Path]; ok {
			fmt.Fprintf(w, `{"dist":{"tarball":"http://%s/file.tgz","integrity":"sha512-%s"}%s}`, r.Host, base64.StdEncoding.EncodeToString(sum[:]), fields)
		} else if r.URL.Path == "/file.tgz" {
			_, _ = w.Write(tarball())
		} else {
			http.NotFound(w, r)
		}
	}))
	defer registry.Close()
	source := Source{Client: registry.Client(), Arch: "amd64", Registries: map[string]string{"": registry.URL, "@team": registry.URL + "/own/"}}
	var out bytes.Buffer
	err := source.Archive(t.Context(), spec, &out)
	files := map[string]string{}
	for in := tar.NewReader(&out); ; {
		header, end := in.Next()
		if end != nil {
			return files, err
		}
		content, _ := io.ReadAll(in)
		files[fmt.Sprintf("%s %o", strings.TrimPrefix(header.Name, modules+"/"), header.Mode)] = string(content)
	}
}

func TestOnlyTheGuestsPlatformIsFetched(t *testing.T) {
	files, err := archive(t, "@team/agent", map[string]string{
		"/own/@team/agent/latest": `,"bin":"cli.js","scripts":{"postinstall":"node 'set up.js'"},"optionalDependencies":
			{"linux":"npm:@team/agent@1-linux","arm":"1","mac":"1","linux-musl":"1","compiled":"1","gone":"1"}`,
		"/own/@team/agent/1-linux": `,"os":["!win32"],"cpu":["x64"]`,
		"/arm/1":                   `,"cpu":["arm64"]`,
		"/mac/1":                   `,"os":"darwin"`,
		"/compiled/1":              `,"scripts":{"install":"make"}`,
	})
	want := []string{".complete 600", "@team/agent/cli.js 755", "@team/agent/node_modules/linux/cli.js 755"}
	if got := slices.Sorted(maps.Keys(files)); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
	for _, line := range []string{`sh -c 'node '\''set up.js'\'''`, "ln -sf /usr/local/lib/node_modules/@team/agent/cli.js /usr/local/bin/agent"} {
		if !strings.Contains(files[want[0]], line+"\n") {
			t.Errorf("%s is not in %s", line, files[want[0]])
		}
	}
}

func TestAnythingElseIsLeftToNpm(t *testing.T) {
	manifests := map[string]string{
		"/needy/latest":  `,"dependencies":{"a":"1"}`,
		"/ranged/latest": `,"optionalDependencies":{"a":"^1"}`,
		"/sly/latest":    `,"optionalDependencies":{"../../bin":"npm:needy@latest"}`,
		"/forged/latest": `,"dist":{"integrity":"sha512-AAAA"}`,
	}
	for spec, want := range map[string]string{
		"needy": "dependencies", "ranged": "exact version", "needy@^2": "exact version", "sly": "exact version", "forged": "digest", "missing": "does not have it",
	} {
		if files, err := archive(t, spec, manifests); err == nil || !strings.Contains(err.Error(), want) || files[".complete 600"] != "" {
			t.Errorf("%s: got %v, %v", spec, files, err)
		}
	}
}

func TestNodeIsCheckedAgainstItsSums(t *testing.T) {
	for sum, sound := range map[[32]byte]bool{sha256.Sum256(tarball()): true, {}: false} {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, ".txt") {
				fmt.Fprintf(w, "%x  node-v22.1.0-linux-x64.tar.gz\n", sum)
			} else {
				_, _ = w.Write(tarball())
			}
		}))
		var out bytes.Buffer
		err := Source{Client: site.Client(), Arch: "amd64", NodeMirror: site.URL}.NodeArchive(t.Context(), &out)
		if site.Close(); (err == nil) != sound || strings.Contains(out.String(), nodeWhole) != sound {
			t.Errorf("%x: %v", sum, err)
		}
	}
}
