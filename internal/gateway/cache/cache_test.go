package cache

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

var artifacts = map[string]string{
	"/left-pad/-/left-pad-1.3.0.tgz":                             "npm left-pad 1.3.0",
	"/repo/npm/@types/node/-/node-20.1.0-rc.1.tgz":               "npm @types/node 20.1.0-rc.1",
	"/mod/example.com/!burnt!sushi/toml/@v/v1.3.2.zip":           "go example.com/BurntSushi/toml v1.3.2",
	"/example.com/m/@v/v1.3.2.mod":                               "go  ",
	"/debian/pool/main/j/jq/jq_1.7.1-6+deb13u1_amd64.deb":        "deb jq 1.7.1-6+deb13u1",
	"/packages/ab/cd/six-1.16.0-py2.py3-none-any.whl":            "pip six 1.16.0",
	"/packages/ab/cd/python-dateutil-2.9.0.tar.gz":               "pip python-dateutil 2.9.0",
	"/crates/serde/serde-1.0.200.crate":                          "cargo serde 1.0.200",
	"/crates/serde/1.0.200/download":                             "cargo serde 1.0.200",
	"/gems/net-http-0.4.1.gem":                                   "gem net-http 0.4.1",
	"/v3-flatcontainer/a.b/13.0.3/a.b.13.0.3.nupkg":              "nuget a.b 13.0.3",
	"/tarballs/jason-1.4.1.tar":                                  "hex jason 1.4.1",
	"/api/archives/path-1.9.0.tar.gz":                            "pub path 1.9.0",
	"/main/linux-64/zlib-1.3.1-h4ab18f5_1.conda":                 "conda zlib 1.3.1",
	"/maven2/junit/junit/4.13.2/junit-4.13.2.jar":                "maven junit 4.13.2",
	"/maven2/a/b/1.0-SNAPSHOT/b-1.0-SNAPSHOT.jar":                "maven b 1.0-SNAPSHOT moves",
	"/os/Packages/j/jq-1.7.1-8.fc41.x86_64.rpm":                  "rpm jq 1.7.1-8.fc41",
	"/v2/library/alpine/manifests/3.20":                          "oci library/alpine 3.20 moves",
	"/v2/library/alpine/blobs/sha256:" + strings.Repeat("a", 64): "oci  ",
	"/left-pad":                              "",
	"/example.com/m/@v/list":                 "",
	"/example.com/m/@v/master.info":          "",
	"/debian/dists/stable/InRelease":         "",
	"/maven2/a/b/maven-metadata.xml":         "",
	"/main/linux-64/repodata.json.zst":       "",
	"/dist/channel-rust-stable.toml":         "",
	"/dist/latest/node-v22.1.0-linux.tar.gz": "",
}

func TestIdentify(t *testing.T) {
	for path, want := range artifacts {
		got := ""
		if a, ok := Identify(path); ok {
			got = a.Kind + " " + a.Name + " " + a.Version + map[bool]string{true: " moves"}[a.Moves]
		}
		if got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func FuzzIdentify(f *testing.F) {
	for path := range artifacts {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if a, ok := Identify(path); ok != (a.Kind != "") || !strings.Contains(path, a.Version) || len(a.Name) > 3000 {
			t.Errorf("%q is %+v", path, a)
		}
	})
}

func keep(c *Cache, key, digest string, body io.Reader) {
	draft := c.Keep(key, Meta{}, digest, io.NopCloser(body))
	_, _ = io.Copy(io.Discard, draft)
	_ = draft.Close()
}

func kept(c *Cache, key string) string {
	e := c.Open(key)
	if e == nil {
		return ""
	}
	defer e.Close()
	body, _ := io.ReadAll(e)
	return string(body)
}

func TestOnlyAWholeAndRightFileIsKept(t *testing.T) {
	c := &Cache{Dir: t.TempDir(), Limit: 1 << 20}
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("right")))
	keep(c, "cut", "", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	keep(c, "wrong", sum, strings.NewReader("wrong"))
	keep(c, "huge", "", strings.NewReader(strings.Repeat("x", 1<<19)))
	_ = c.Keep("left", Meta{}, "", io.NopCloser(strings.NewReader("unread"))).Close()
	keep(c, "right", sum, strings.NewReader("right"))
	for key, want := range map[string]string{"cut": "", "wrong": "", "huge": "", "left": "", "right": "right"} {
		if got := kept(c, key); got != want || want == "" && c.Open(key) != nil {
			t.Errorf("%s holds %.20q", key, got)
		}
	}
}

func TestWhatWasUsedLongestAgoGoesFirst(t *testing.T) {
	c := &Cache{Dir: t.TempDir(), Limit: 1 << 20}
	body := strings.Repeat("x", 100<<10)
	for i := range 30 {
		keep(c, fmt.Sprint(i), "", strings.NewReader(body))
		_ = os.Chtimes(c.path(fmt.Sprint(i)), time.Time{}, time.Now().Add(time.Duration(i-100)*time.Minute))
		kept(c, "0")
	}
	if held := c.Trim(time.Now().Add(time.Hour), true); held > c.Limit || kept(c, "0") != body || kept(c, "1") != "" || kept(c, "29") != body {
		t.Errorf("it holds %d bytes, or the wrong files", held)
	}
	if c.Trim(time.Now().Add(time.Hour), false); kept(c, "29") != "" {
		t.Error("an unused file stays")
	}
}
