package remote

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
)

func TestARecordOfFormat1Opens(t *testing.T) {
	r, err := Load(dirs.Dirs{Config: "testdata"}, "VPS")
	if err != nil || r.Destination() != "admin@203.0.113.5" || r.Wall != "gvisor" || !r.Hardened || len(r.Ports) != 3 || len(r.Keys) != 1 {
		t.Fatal(r, err)
	}
	d := dirs.Dirs{Config: t.TempDir()}
	if err := errors.Join(r.Save(d), os.WriteFile(recordPath(d, "bad"), []byte("{"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if all, err := List(d); !reflect.DeepEqual(all, []Remote{r}) || err == nil || !strings.Contains(err.Error(), "bad.json is damaged") {
		t.Error(all, err)
	}
	if err := r.Forget(d); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(d, "vps"); !errors.Is(err, ErrNotFound) {
		t.Error(err)
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"", "local", "../x", "-x", "a b", strings.Repeat("a", 65)} {
		if CheckName(name) == nil {
			t.Errorf("%q was taken", name)
		}
	}
}

func TestDestinations(t *testing.T) {
	for text, want := range map[string]Destination{
		"vps":                        {"", "vps", ""},
		" admin@Example.com ":        {"admin", "Example.com", ""},
		"ssh://root@example.com:22/": {"root", "example.com", "22"},
		"me@corp@10.0.0.1:2222":      {"me@corp", "10.0.0.1", "2222"},
		"root@2001:db8::1":           {"root", "2001:db8::1", ""},
		"root@[2001:db8::1]:2222":    {"root", "2001:db8::1", "2222"},
	} {
		if got, err := ParseDestination(text); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "@host", "me@", "-oProxyCommand=x", "-l@host", "me@a;b", "me@$(x)", "host:port", "host:70000", "a\nb"} {
		if got, err := ParseDestination(text); err == nil {
			t.Errorf("%q: %v", text, got)
		}
	}
}

// The real ssh says what it would do, and connects to nothing.
func TestTheUsersSettingsApplyButForwardNothing(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config")
	const settings = "Host vps\nHostName server.test\nUser me\nProxyJump bastion\nForwardAgent yes\nForwardX11 yes\nRemoteForward 80 localhost:80\nRemoteCommand tmux\nRequestTTY force\n"
	if err := os.WriteFile(config, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	r := Remote{Host: "vps", Options: []string{"-F", config, "-o", "ForwardAgent=yes"}}
	output, err := r.SSH(t.Context(), "agent", "true", "-G").Output()
	for _, line := range []string{"hostname server.test", "proxyjump bastion", "user agent", "forwardagent no", "forwardx11 no", "requesttty false"} {
		if !strings.Contains("\n"+string(output), "\n"+line+"\n") {
			t.Errorf("no %q (%v)", line, err)
		}
	}
	if strings.Contains(string(output), "remoteforward") || strings.Contains(string(output), "tmux") {
		t.Errorf("%s", output)
	}
}
