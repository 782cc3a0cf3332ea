package sshagent

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/jetable/jetable/internal/host/event"
)

// A user has an agent with two keys, and knows two hosts, of which git.test is reached.
type user struct {
	env                 map[string]string
	keyring             agent.Agent
	work, private       ssh.Signer
	git, other, unknown ssh.Signer
	signatures          []event.Signature
}

func (u *user) getenv(name string) string { return u.env[name] }
func (u *user) Record(e event.Event)      { u.signatures = append(u.signatures, *e.Signature) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(seed byte) (ed25519.PrivateKey, ssh.Signer) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	signer, _ := ssh.NewSignerFromKey(key)
	return key, signer
}

func newUser(t testing.TB) *user {
	home, err := os.MkdirTemp("", "ssh") // short, for the socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	u := &user{env: map[string]string{"HOME": home, "SSH_AUTH_SOCK": filepath.Join(home, "agent")}, keyring: agent.NewKeyring()}
	var work, private ed25519.PrivateKey
	work, u.work = newKey(1)
	private, u.private = newKey(2)
	_, u.git = newKey(3)
	_, u.other = newKey(4)
	_, u.unknown = newKey(5)
	must(t, u.keyring.Add(agent.AddedKey{PrivateKey: work, Comment: "work"}))
	must(t, u.keyring.Add(agent.AddedKey{PrivateKey: private, Comment: "private"}))

	known := knownhosts.Line([]string{knownhosts.HashHostname("git.test")}, u.git.PublicKey()) + "\r\nold.test ssh-future AAAA\n" +
		knownhosts.Line([]string{"other.test"}, u.other.PublicKey()) + "\n"
	must(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, ".ssh", "known_hosts"), []byte(known), 0o600))
	must(t, os.WriteFile(filepath.Join(home, ".ssh", "work.pub"), ssh.MarshalAuthorizedKey(u.work.PublicKey()), 0o600))

	l, err := net.Listen("unix", u.env["SSH_AUTH_SOCK"])
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				_ = agent.ServeAgent(u.keyring, conn)
			}()
		}
	}()
	return u
}

func (u *user) filter(t testing.TB) *Filter {
	grant, err := Choose([]string{"work"}, u.getenv)
	must(t, err)
	grant.KnownHosts = grant.KnownHosts[:1]
	return New(grant, func() []string { return []string{"api.test:443", "git.test:22"} }, u)
}

func (u *user) guest(t *testing.T) agent.ExtendedAgent {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	f := u.filter(t)
	go func() { _ = f.Serve(far) }()
	return agent.NewClient(near)
}

func TestChoose(t *testing.T) {
	u := newUser(t)
	id := ssh.FingerprintSHA256(u.work.PublicKey())
	for _, choice := range []string{"work", id, "~/.ssh/work.pub", "~/.ssh/work"} {
		if grant, err := Choose([]string{choice}, u.getenv); err != nil || len(grant.Keys) != 1 || grant.Keys[0] != id {
			t.Errorf("%s: %+v, %v", choice, grant, err)
		}
	}
	if grant, _ := Choose(nil, u.getenv); len(grant.Keys) != 2 {
		t.Errorf("with no choice: %+v", grant)
	}
	if _, err := Choose([]string{"wark"}, u.getenv); err == nil || !strings.Contains(err.Error(), id+" (work)") {
		t.Errorf("an unknown key gives %v", err)
	}
}

func TestTheGuestSeesOneKeyAndChangesNothing(t *testing.T) {
	u := newUser(t)
	guest := u.guest(t)
	key, _ := newKey(9)
	for name, err := range map[string]error{
		"add": guest.Add(agent.AddedKey{PrivateKey: key}), "remove": guest.Remove(u.work.PublicKey()), "remove all": guest.RemoveAll(), "lock": guest.Lock([]byte("x")),
	} {
		if err == nil {
			t.Errorf("%s worked", name)
		}
	}
	listed, _ := guest.List()
	if held, _ := u.keyring.List(); len(listed) != 1 || listed[0].Comment != "work" || len(held) != 2 {
		t.Errorf("the guest sees %v of %v", listed, held)
	}
}

func bindTo(host, prover ssh.Signer, forwarding bool) []byte {
	signature, _ := prover.Sign(rand.Reader, []byte("session"))
	return ssh.Marshal(binding{host.PublicKey().Marshal(), []byte("session"), ssh.Marshal(signature), forwarding})
}

func login(session string, host ssh.Signer) []byte {
	return ssh.Marshal(struct {
		Session               string
		Type                  byte
		User, Service, Method string
		Signed                bool
		Algorithm, Key        string
		HostKey               []byte
	}{session, 50, "git", "ssh-connection", "publickey-hostbound-v00@openssh.com", true, "ssh-ed25519", "key", host.PublicKey().Marshal()})
}

func message(namespace string) []byte {
	return append([]byte("SSHSIG"), ssh.Marshal(struct{ Namespace, Reserved, Algorithm, Hash string }{namespace, "", "sha512", "hash"})...)
}

func TestWhatIsSigned(t *testing.T) {
	u := newUser(t)
	for _, c := range []struct {
		name       string
		key        ssh.Signer
		bind, data []byte
		refused    string
	}{
		{"a login", u.work, bindTo(u.git, u.git, false), login("session", u.git), ""},
		{"a commit", u.work, nil, message("git"), ""},
		{"another key", u.private, nil, message("git"), "not granted"},
		{"another namespace", u.work, nil, message("file"), "only messages for git"},
		{"any data", u.work, bindTo(u.git, u.git, false), []byte("data"), "neither"},
		{"no binding", u.work, nil, login("session", u.git), "did not prove"},
		{"a forged binding", u.work, bindTo(u.git, u.unknown, false), login("session", u.git), "did not prove"},
		{"another session", u.work, bindTo(u.git, u.git, false), login("stolen", u.git), "did not prove"},
		{"a forwarded agent", u.work, bindTo(u.git, u.git, true), login("session", u.git), "forwarded"},
		{"a commit from a further hop", u.work, bindTo(u.git, u.git, true), message("git"), "forwarded"},
		{"another host in the login", u.work, bindTo(u.git, u.git, false), login("session", u.other), "another host"},
		{"a known host that is not allowed", u.work, bindTo(u.other, u.other, false), login("session", u.other), "known_hosts"},
		{"an unknown host", u.work, bindTo(u.unknown, u.unknown, false), login("session", u.unknown), "known_hosts"},
	} {
		guest := u.guest(t)
		if c.bind != nil {
			_, _ = guest.Extension(sessionBind, c.bind)
		}
		u.signatures = nil
		signature, err := guest.Sign(c.key.PublicKey(), c.data)
		if err == nil {
			err = c.key.PublicKey().Verify(c.data, signature)
		}
		if got := u.signatures; (err == nil) != (c.refused == "") || len(got) != 1 || got[0].Allowed != (err == nil) ||
			!strings.Contains(got[0].Reason, c.refused) || c.name == "a login" && got[0].Host != "git.test" {
			t.Errorf("%s: %v; recorded %+v", c.name, err, got)
		}
	}
}

// This is what `ssh -A other.test ssh git.test` sends.
func TestAFurtherHopCannotBindAnew(t *testing.T) {
	u := newUser(t)
	guest := u.guest(t)
	for _, bind := range [][]byte{bindTo(u.other, u.other, true), bindTo(u.git, u.git, false)} {
		_, err := guest.Extension(sessionBind, bind)
		must(t, err)
	}
	if _, err := guest.Sign(u.work.PublicKey(), login("session", u.git)); err == nil || !strings.Contains(u.signatures[0].Reason, "forwarded") {
		t.Errorf("%v; recorded %+v", err, u.signatures)
	}
}

type playback struct {
	io.Reader
	io.Writer
}

func (playback) Close() error { return nil }

// No message changes the user's agent, or has a login signed without a server's proof.
func FuzzMessages(f *testing.F) {
	u := newUser(f)
	filter := u.filter(f)
	f.Add([]byte{19})
	f.Add(append(withLength([]byte{msgExtension}, []byte(sessionBind)), bindTo(u.git, u.unknown, false)...))
	for _, data := range [][]byte{login("session", u.git), message("git")} {
		f.Add(append(withLength(withLength([]byte{msgSign}, u.work.PublicKey().Marshal()), data), 0, 0, 0, 0))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		u.signatures = nil
		_ = filter.Serve(playback{bytes.NewReader(append(withLength(nil, message), message...)), io.Discard})
		if held, _ := u.keyring.List(); len(held) != 2 || len(u.signatures) > 0 && u.signatures[0].Allowed && u.signatures[0].Purpose != "git" {
			t.Errorf("the agent holds %v, and signed %+v", held, u.signatures)
		}
	})
}
