package preset

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
)

var image = Image{
	Apt: []string{"http://apt.test/debian", "http://apt.test/security", "https://user:pw@other.test:8443/x", "file:///local"},
	NPM: []string{"https://npm-default.test/"},
	Go:  []string{"https://go-default.test"},
}

// resolve reads a home folder that holds the files, and none of this computer's.
func resolve(t *testing.T, files, env map[string]string) Packages {
	home := t.TempDir()
	for name, text := range files {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o755) != nil {
			t.Fatal("cannot write", path)
		}
	}
	base := map[string]string{"HOME": home, "PATH": home + "/go/bin:" + home + "/node/bin", "GOENV": home + "/go.user"}
	p := Packages{Rules: map[string][]string{}, Files: map[string]string{}}
	p.resolve(host{root: home, shared: []string{home + "/project"}, getenv: func(name string) string { return env[name] + base[name] }}, image)
	return p
}

func expect(t *testing.T, p Packages, rules map[string]string, env ...string) {
	t.Helper()
	for name, want := range rules {
		downloads := slices.DeleteFunc(slices.Clone(p.Rules[name]), func(r string) bool { return strings.HasPrefix(r, "POST ") })
		if got := strings.Join(downloads, " "); got != want {
			t.Errorf("@%s is %q, want %q", name, got, want)
		}
	}
	for _, want := range env {
		if !slices.Contains(p.Env, want) {
			t.Errorf("%s is not in %q", want, p.Env)
		}
	}
	if all := fmt.Sprint(p.Rules, p.Env, p.Files, p.NPM); strings.Contains(all, "hunter2") {
		t.Errorf("a password came along: %s", all)
	}
}

func TestTheImageHoldsWhereTheHostSaysNothing(t *testing.T) {
	expect(t, resolve(t, nil, nil), map[string]string{
		"apt": "apt.test other.test:8443", "npm": "npm-default.test", "go": "go-default.test",
		"pip": "pypi.org files.pythonhosted.org", "cargo": "index.crates.io static.crates.io",
	}, "YARN_REGISTRY=https://npm-default.test")
}

func TestMirrorsInFiles(t *testing.T) {
	p := resolve(t, map[string]string{
		"node/bin/node":        "",
		"node/etc/npmrc":       "registry=https://global.test/\n@team:registry=https://team.test/npm/",
		".npmrc":               "\ufeff; mine\r\nregistry = \"https://me:hunter2@${MIRROR}/npm/\"\r\n//npm.test/:_authToken=hunter2\r\n@paid:registry=https://paid.test/${TOKEN}/",
		"go/bin/go":            "",
		"go/go.env":            "GOPROXY=https://go-root.test,direct\nGOSUMDB=sum.test",
		"go.user":              "GOPROXY=https://me:hunter2@go.test:8443/mod|second.test,direct\nGOPRIVATE=corp.test/*",
		"etc/pip.conf":         "[global]\nindex-url = https://system.test/simple",
		".config/pip/pip.conf": "[global]\nindex-url = https://me:hunter2@pip.test/simple\nextra-index-url =\n  https://a.test/simple?x=hunter2\n  https://b.test/simple",
		".cargo/config.toml":   "[source.crates-io]\nreplace-with = 'corp'\n[registries.corp]\nindex = 'sparse+https://cargo.test/index/'\ntoken = 'hunter2'",
	}, map[string]string{"MIRROR": "npm.test", "TOKEN": "hunter2"})
	expect(t, p, map[string]string{"npm": "npm.test team.test", "go": "go.test:8443 second.test sum.test", "pip": "pip.test a.test b.test", "cargo": "cargo.test"},
		"npm_config_registry=https://npm.test/npm/", "GOPROXY=https://go.test:8443/mod,https://second.test,direct", "GOPRIVATE=corp.test/*", "PIP_INDEX_URL=https://pip.test/simple")
	if got := fmt.Sprint(p.Files); !strings.Contains(got, "@team:registry=https://team.test/npm/") || !strings.Contains(got, "sparse+https://cargo.test/index/") {
		t.Errorf("files: %s", got)
	}
}

func TestVariablesWinAndLoopbackIsNeverOpened(t *testing.T) {
	p := resolve(t, map[string]string{".npmrc": "registry=http://localhost:4873"},
		map[string]string{"GOPROXY": "http://127.0.0.1:3000,https://env.test", "GOSUMDB": "off", "PIP_INDEX_URL": "http://192.0.2.7:3141/simple"})
	expect(t, p, map[string]string{"npm": "npm-default.test", "go": "env.test", "pip": "192.0.2.7:3141"}, "GOPROXY=https://env.test", "GOSUMDB=off")
}

func TestNetwork(t *testing.T) {
	p := Packages{Rules: map[string][]string{"apt": {"apt.test"}, "npm": {"npm.test"}, "go": nil}}
	agents := map[string][]string{"one": {"one.test"}, "two": {"two.test"}}
	for _, c := range []struct {
		chosen settings.Settings
		want   string
	}{
		{settings.Settings{}, "{[one.test] [] [apt.test npm.test]}"},
		{settings.Settings{Allow: []string{"@two", "x.test"}, Deny: []string{"@npm"}}, "{[one.test two.test x.test] [npm.test] [apt.test npm.test]}"},
		{settings.Settings{Offline: true}, "{[] [] []}"},
		{settings.Settings{Offline: true, Allow: []string{"@NPM", "@go"}}, "{[] [] [npm.test]}"},
	} {
		if got, err := Network(c.chosen, p, agents, agents["one"]); fmt.Sprint(got) != c.want {
			t.Errorf("%+v: got %v, %v", c.chosen, got, err)
		}
	}
	if _, err := Network(settings.Settings{Allow: []string{"@nmp"}}, p, agents, nil); err == nil || !strings.Contains(err.Error(), "@npm") {
		t.Errorf("got %v", err)
	}
}

func TestAMirrorInAnotherEncodingIsNotPassedOver(t *testing.T) {
	p := resolve(t, map[string]string{".npmrc": "registry=https://npm.test/\n; soci\xe9t\xe9"}, nil)
	if _, err := Network(settings.Settings{}, p, nil, nil); err == nil || !strings.Contains(err.Error(), ".npmrc: line 2 is not UTF-8") {
		t.Error(err)
	}
}
