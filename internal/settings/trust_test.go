package settings

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (w world) needsTrust(args ...string) *Untrusted {
	w.t.Helper()
	_, err := w.load(args...)
	untrusted, ok := errors.AsType[*Untrusted](err)
	if err != nil && !ok {
		w.t.Fatal(err)
	}
	return untrusted
}

func TestOnlyWideningNeedsTrust(t *testing.T) {
	const user = "review = true\nbudget = 5\ntimeout = '1h'\nallow = ['a.test']\nshare = ['/srv/ro:ro', '/srv/rw']\npermission-mode = 'plan'\nssh-key = 'work'\nenv = ['A=fixed']"
	for _, line := range []string{
		"read-only = true", "review = true", "offline = true", "inspect = true", "hide = ['x']", "hold = ['x']", "guest-only = ['x']", "deny = ['@npm']",
		"budget = 1", "max-tokens = 10", "timeout = '1m'", "memory = '1G'", "cpus = 1", "allow = ['a.test']", "share = ['/srv/rw:ro']",
		"env = ['B=1']", "packages = ['jq']", "agent = 'claude'", "keep = false", "ssh-agent = false", "check = 'true'", "model = 'small'",
	} {
		if u := newWorld(t, user, line).needsTrust(); u != nil {
			t.Errorf("%s: needs trust", line)
		}
	}
	for _, line := range []string{
		"review = false", "budget = 6", "budget = 0", "timeout = '2h'", "timeout = 0", "memory = '5G'", "cpus = 200", "disk = '1T'",
		"allow = ['b.test']", "allow = ['@github']", "open-network = true", "add-host = 'a.test:192.0.2.1'", "host-port = 22", "publish = 80", "network = 'lab'",
		"share = ['..']", "share = ['/srv/ro']", "show = ['.env']", "env = ['A']", "secret = 'A@a.test'", "ssh-key = 'home'",
		"agent = 'codex'", "image = 'other'", "permission-mode = 'auto'", "keep = true", "detach = true", "stay = true", "setup = 'true'",
		"offline = true\nallow = ['b.test']",
	} {
		if u := newWorld(t, user, line).needsTrust(); u == nil || !strings.Contains(u.Error(), "jetable trust") {
			t.Errorf("%s: got %v", line, u)
		}
	}
}

func TestTrustIsForOneContentInOnePlace(t *testing.T) {
	const text = "allow = ['a.test']\nshare = '../docs:ro'\n"
	w := newWorld(t, "", text)
	if err := w.needsTrust().File.Trust(w.dirs); err != nil {
		t.Fatal(err)
	}
	if s := w.mustLoad(); s.Allow[0] != "a.test" || s.Shares[0] != (Share{filepath.Join(w.project, "../docs"), true}) {
		t.Errorf("got %+v", s)
	}

	other := world{t, w.dirs, t.TempDir()}
	if err := os.Symlink(w.file(), other.file()); err != nil {
		t.Fatal(err)
	}
	if other.needsTrust() == nil {
		t.Error("another project borrowed the trust")
	}

	w.write(w.file(), text+"# edited\n")
	if w.needsTrust() == nil {
		t.Error("trust outlived an edit")
	}
	w.write(w.file(), text)
	if had, err := Revoke(w.dirs, w.file()); !had || err != nil || w.needsTrust() == nil {
		t.Errorf("revoke: %v, %v", had, err)
	}
}

func TestSaveAllowKeepsTheRestOfTheFile(t *testing.T) {
	for before, after := range map[string]string{
		"":                                       "allow = [\"b.test\"]\n",
		"# mine\n[env]\nA = '1'":                 "# mine\nallow = [\"b.test\"]\n[env]\nA = '1'",
		"allow = []\nreview = true\n":            "allow = [\"b.test\"]\nreview = true\n",
		"allow = 'a.test'\n":                     "allow = [\"a.test\", \"b.test\"]\n",
		"allow = [\n  'a.test', # for docs\n]\n": "allow = [\n  'a.test', \"b.test\", # for docs\n]\n",
		"allow = ['b.test']":                     "allow = ['b.test']",
	} {
		w := newWorld(t, "", before)
		if u := w.needsTrust(); u != nil {
			if _, err := SaveAllow(w.dirs, w.project, []string{"b.test"}); err == nil {
				t.Errorf("%q: saving a rule approved the rest", before)
			}
			if err := u.File.Trust(w.dirs); err != nil {
				t.Fatal(err)
			}
		}
		path, err := SaveAllow(w.dirs, w.project, []string{"b.test"})
		if got, _ := os.ReadFile(path); err != nil || string(got) != after || !slices.Contains(w.mustLoad().Allow, "b.test") {
			t.Errorf("%q: got %q, %v", before, got, err)
		}
	}
}
