package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/hostpath"
)

// loadPolicy loads a project, at ~/project, with a policy file at that path under the home folder.
func loadPolicy(t *testing.T, path, text string, more ...entry) (s Settings, home string, err error) {
	home = hostpath.Resolved(t.TempDir())
	t.Setenv("HOME", home)
	for _, dir := range []string{"project/.claude", "lib", "docs", ".ssh", ".claude"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(home, path), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	flags := &Flags{entries: append(more, entry{name: "policy", values: []string{"~/" + path}})}
	s, err = Load(dirs.Dirs{Config: t.TempDir(), State: t.TempDir()}, filepath.Join(home, "project"), flags)
	return s, home, err
}

func describePolicy(s Settings, home string) string {
	return strings.ReplaceAll(fmt.Sprintf("allow%v deny%v shares%v hide%v show%v hold%v secrets%v readable%v unreadable%v "+
		"read-only:%v review:%v offline:%v inspect:%v no-packages:%v %v",
		s.Allow, s.Deny, s.Shares, s.Hide, s.Show, s.Hold, s.Secrets, s.Readable, s.Unreadable,
		s.ReadOnly, s.Review, s.Offline, s.Inspect, s.NoPackages, s.Notes), home, "~")
}

func TestPolicies(t *testing.T) {
	const srt = `{
		"network": {"allowedDomains": ["ok.test", "*.cdn.test:8443", "localhost"], "deniedDomains": ["bad.cdn.test"],
			"deniedResolvedAddresses": ["10.0.0.0/8", "fd00::1"], "allowAllUnixSockets": true, "allowUnixSockets": [], "tlsTerminate": {"caKeyPath": "k"}},
		"filesystem": {"allowWrite": [".", "/tmp", "../lib/"], "denyWrite": ["dist/**"], "denyRead": ["~/.ssh", "secrets", "~/**/*.pem"], "allowRead": ["~/docs", "secrets/public"]},
		"credentials": {"envVars": [{"name": "A", "mode": "mask", "injectHosts": ["ok.test"]}, {"name": "B", "mode": "mask"}]},
	}`
	for _, c := range []struct {
		name, text string
		more       []entry
		want       []string
	}{
		{"srt", srt, nil, []string{
			"allow[ok.test:* *.cdn.test:8443]", "deny[bad.cdn.test:* 10.0.0.0/8:* [fd00::1/128]:*]", "shares[{~/lib false} {~/docs true}]",
			"hide[/secrets **/*.pem]", "show[/secrets/public]", "hold[/dist]", "secrets[{A ok.test}]",
			"read-only:false review:false offline:false inspect:true no-packages:true",
			`not honoured: network.allowAllUnixSockets, network.tlsTerminate.caKeyPath, network.allowedDomains "localhost"`, `envVars "B"`,
		}},
		{"as Windows saves it", "\ufeff" + strings.ReplaceAll(srt, "\n", "\r\n"), nil, []string{"allow[ok.test:*", "hold[/dist]"}},
		{"the process wall", srt, []entry{{name: "isolation", values: []string{"process"}}}, []string{"readable[~/docs] unreadable[~/.ssh]"}},
		{"offline wins", srt, []entry{{name: "offline", values: []string{"true"}}}, []string{"allow[] "}},
		{"srt with no writes", `{"network": {"deniedDomains": ["*"]}, "filesystem": {"allowWrite": []}}`, nil, []string{"read-only:true review:false offline:true"}},
		{"srt with some writes", `{"filesystem": {"allowWrite": ["src"]}}`, nil, []string{"review:true", "every write is held"}},
		{"Claude Code", `{"model": "x", "permissions": {}, "sandbox": {"enabled": true, "excludedCommands": ["docker *"], "filesystem": {"denyWrite": ["."]}}}`, nil,
			[]string{"shares[{~/project true}]", "no-packages:false", "not honoured: permissions (but for those that deny Read and Edit), excludedCommands]"}},
	} {
		s, home, err := loadPolicy(t, "policy.json", c.text, c.more...)
		for _, want := range c.want {
			if got := describePolicy(s, home); err != nil || !strings.Contains(got, want) {
				t.Errorf("%s: want %s, got %v\n%s", c.name, want, err, got)
			}
		}
	}
}

func TestBadPolicies(t *testing.T) {
	for text, want := range map[string]string{
		`{"sandbox": `:   "not a JSON object",
		`{"model": "x"}`: "no sandbox, network or filesystem",
		`{"network": {"allowedDomains": "a.test"}}`: "cannot be a JSON string",
		`{"network": {"deniedDomains": ["*:22"]}}`:  `cannot refuse "*:22"`,
	} {
		if _, _, err := loadPolicy(t, "policy.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAPolicyInTheProjectNeedsTrustToWiden(t *testing.T) {
	const path = "project/.claude/settings.json"
	_, _, err := loadPolicy(t, path, `{"sandbox": {"network": {"allowedDomains": ["ok.test"]}}}`)
	if _, ok := errors.AsType[*Untrusted](err); !ok {
		t.Error(err)
	}
	if _, _, err := loadPolicy(t, path, `{"sandbox": {"network": {"deniedDomains": ["no.test"]}}}`); err != nil {
		t.Error(err)
	}
}
