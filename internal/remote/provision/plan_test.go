package provision

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/jetable/jetable/internal/remote"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIISoUH7TuKFR40oAV/0ry+JyywT+CW+m1+EHblPJ0NJq"

// ubuntu is the survey of a cloud's Ubuntu.
const ubuntu = `Welcome!
@system Ubuntu 24.04.1 LTS
@distribution ubuntu 24.04
@arch arm64
@systemd
@user ubuntu
@root sudo
@installed nftables
@apparmor
@key # a comment
@key no-pty,command="echo 'Log in as ubuntu'" ` + publicKey + ` cloud
@key from="192.0.2.*" ` + publicKey + ` laptop
@ssh 2222
@listening udp UNCONN 0 0 127.0.0.53%lo:53 0.0.0.0:*
@listening udp UNCONN 0 0 [fe80::1]%eth0:546 [::]:*
@listening udp UNCONN 0 0 0.0.0.0:51820 0.0.0.0:*
@listening tcp LISTEN 0 9 [::1]:5432 [::]:*
@listening tcp LISTEN 0 9 *:2222 *:*
@listening tcp LISTEN 0 9 0.0.0.0:80 0.0.0.0:*
@listening tcp LISTEN 0 9 [::]:80 [::]:*
@listening tcp LISTEN 0 9 [::]:443 [::]:*
`

// planFor returns the plan to harden a server, or the refusal.
func planFor(survey string) string {
	p, err := newPlan(Setup{Remote: remote.Remote{Name: "vps", Account: "agent", Ports: DefaultPorts(), Inbound: []string{"443"}}, Harden: true}, parseFacts(survey))
	if err != nil {
		return err.Error()
	}
	return p.String()
}

func TestPlansAndRefusals(t *testing.T) {
	for _, c := range []struct{ old, with, want string }{
		{"", "", "mmdebstrap, runsc, uidmap, qemu-system-arm, unattended-upgrades\n"},
		{"", "", "log in to it:\n      SHA256:"},
		{"", "", "AppArmor"},
		{"", "", "(open ports: 443, 2222); THIS CLOSES 80, 51820/udp,"},
		{"@systemd", "@systemd\n@tunnel", "(open ports: 443, 2222, 51820/udp); THIS CLOSES 80,"},
		{"@systemd", "@systemd\n@firewall ufw", "leave inbound connections to ufw"},
		{"@systemd", "@systemd\n@kvm", "group kvm"},
		{"@root sudo", "@root already", "root keeps its key"},
		{"ubuntu 24.04", "debian", "The plan"},
		{"ubuntu 24.04", "ubuntu 22.04", "use Debian 12, Ubuntu 24.04"},
		{"ubuntu 24.04", "fedora 42", "use Debian 12"},
		{"arm64", "riscv64", "use amd64 or arm64"},
		{"@systemd", "", "does not run systemd"},
		{"@systemd", "@systemd\n@taken", "choose another name with --account"},
		{"@systemd", "@systemd\n@account other", "give --account other"},
		{"@key from", "", "ssh-copy-id"},
		{"@ssh 2222", "@ssh 22 }; flush ruleset", "leave out --harden"},
	} {
		if got := planFor(strings.Replace(ubuntu, c.old, c.with, 1)); !strings.Contains(got, c.want) || strings.Contains(got, "cloud") {
			t.Errorf("with %q, want %q in:\n%s", c.with, c.want, got)
		}
	}
}

func FuzzSurvey(f *testing.F) {
	f.Add(ubuntu)
	f.Add(strings.NewReplacer("LTS", "\x1b[2J", "laptop", "\x1b]0;x\a", "@user ", "@user \b").Replace(ubuntu) + "@firewall \x9b\n@listening a b c d e\n")
	f.Fuzz(func(t *testing.T, survey string) {
		if text := planFor(survey); strings.ContainsFunc(text, func(c rune) bool { return unicode.IsControl(c) && c != '\n' }) {
			t.Errorf("%q", text)
		}
	})
}

func TestOnlyPublicKeysAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	for content, want := range map[string]string{
		"\ufeff# mine\r\n" + publicKey + " me\r\n":                 publicKey + " me",
		"-----BEGIN OPENSSH PRIVATE KEY-----\n" + publicKey + "\n": "is a private key",
		"hello\n": "holds no public key",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		keys, err := ReadKeys(path)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && strings.Join(keys, "\n") != want {
			t.Errorf("%q: %q, %v", content, keys, err)
		}
	}
}
