package sshagent

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/jetable/jetable/internal/wire"
)

// GuestSocket is where the guest finds the filtered agent.
const GuestSocket = "/run/jetable-ssh-agent.sock"

// Choose picks keys of the user's agent: those that choices name by fingerprint,
// comment or file, or with no choices, all that it holds now.
func Choose(choices []string, getenv func(string) string) (Grant, error) {
	home := getenv("HOME")
	grant := Grant{Socket: getenv("SSH_AUTH_SOCK"), KnownHosts: []string{filepath.Join(home, ".ssh", "known_hosts"), "/etc/ssh/ssh_known_hosts"}}
	if grant.Socket == "" {
		return Grant{}, errors.New("cannot share the ssh-agent: SSH_AUTH_SOCK is not set; run `eval $(ssh-agent)` and `ssh-add`")
	}
	keys, err := list(grant.Socket)
	if err != nil {
		return Grant{}, fmt.Errorf("cannot share the ssh-agent: %w; check it with `ssh-add -l`", err)
	}
	if len(keys) == 0 {
		return Grant{}, errors.New("cannot share the ssh-agent: it holds no key; run `ssh-add`")
	}
	var held []string
	for _, key := range keys {
		held = append(held, fmt.Sprintf("%s (%s)", fingerprint(key), key.Comment))
		if len(choices) == 0 {
			grant.Keys = append(grant.Keys, fingerprint(key))
		}
	}
	for _, choice := range choices {
		before, inFile := len(grant.Keys), fileFingerprint(choice, home)
		for _, key := range keys {
			if id := fingerprint(key); id == choice || id == "SHA256:"+choice || id == inFile || key.Comment == choice {
				grant.Keys = append(grant.Keys, id)
			}
		}
		if len(grant.Keys) == before {
			return Grant{}, fmt.Errorf("cannot share the key %q: the ssh-agent does not hold it; `ssh-add` it, or choose from %s", choice, strings.Join(held, ", "))
		}
	}
	return grant, nil
}

func list(socket string) ([]*agent.Key, error) {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	return agent.NewClient(conn).List()
}

// fileFingerprint reads the public half of the key at path. It never opens the private half.
func fileFingerprint(path, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(home, rest)
	}
	data, _ := os.ReadFile(strings.TrimSuffix(path, ".pub") + ".pub")
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.TrimPrefix(string(data), "\ufeff")))
	if err != nil {
		return ""
	}
	return fingerprint(key)
}

// fingerprint is as ssh-add shows it: a certificate has that of its key.
func fingerprint(key ssh.PublicKey) string {
	parsed, _ := ssh.ParsePublicKey(key.Marshal())
	if certificate, ok := parsed.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	return ssh.FingerprintSHA256(key)
}

func (g Grant) has(key ssh.PublicKey) bool { return slices.Contains(g.Keys, fingerprint(key)) }

// GuestConfig makes ssh go ahead in the guest without a question. A host's key
// is checked on this side, against the user's known_hosts, before any login is signed.
func GuestConfig() wire.File {
	return wire.File{Path: "/etc/ssh/ssh_config.d/jetable.conf", Data: []byte("StrictHostKeyChecking accept-new\n")}
}

// GitConfig makes `git commit -S` sign with the first key granted.
const GitConfig = `[gpg]
	format = ssh
[gpg "ssh"]
	defaultKeyCommand = sh -c 'ssh-add -L | sed s/^/key::/'
`
