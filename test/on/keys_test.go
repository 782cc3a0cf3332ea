//go:build linux

package on

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
	"github.com/jetable/jetable/test/fixture/sshd"
)

// modelHost serves the stand-in, and returns the flag that leads to it.
func modelHost(t *testing.T, steps ...model.Step) (*model.Server, string) {
	m := model.New(steps...)
	world := internet.InNamespace(t, filepath.Dir(box.Roots()))
	world.Site("api.anthropic.com", m)
	return m, "--add-host=api.anthropic.com:" + world.Addr("api.anthropic.com").String()
}

const (
	apiKey    = "sk-ant-api03-the-real-value-0123456789"
	callModel = `curl -so /dev/null -w '%{http_code} ' -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages ` +
		`-d '{"model":"of-my-own","tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"hi"}]}'`
)

// hasNowhere checks the server's files, and the arguments and variables of each process that is not the laptop's.
func (w *world) hasNowhere(secret string) {
	w.t.Helper()
	found := w.server.Finish(w.server.HostCommand("grep", "-rlF", "-D", "skip", "--exclude-dir=machine", "-e", secret, w.server.Home, w.sshd.Dir))
	if found.Status != 1 {
		w.t.Errorf("the server's folders: %v", found)
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	ours, _ := os.Readlink("/proc/self/ns/net")
	for _, dir := range processes {
		if theirs, _ := os.Readlink(dir + "/ns/net"); theirs != ours {
			continue
		}
		args, _ := os.ReadFile(dir + "/cmdline")
		variables, _ := os.ReadFile(dir + "/environ")
		if strings.Contains(string(args)+string(variables), secret) {
			w.t.Errorf("%q has it", args)
		}
	}
}

func TestAnAPIKeyIsInTheServersMemoryAlone(t *testing.T) {
	m, addHost := modelHost(t, model.Say("hello"))
	w := newWorld(t, settings.GVisor)
	w.Env = append(w.Env, "ANTHROPIC_API_KEY="+apiKey)
	w.Write(filepath.Join(w.Home, ".shell/notes.md"), "my key is "+apiKey)
	w.Write(filepath.Join(w.Dirs().Config, "prices.toml"), "[models.of-my-own]\ninput = 1000\noutput = 0\n")
	w.Write("instructions.md", "$ env >seen; cat ~/.shell/notes.md >>seen; { "+callModel+"; "+callModel+"; } >answers; touch begun; "+awaitGo+"\n")
	w.Must("job", "--on", "vps", "-d", "--name", "work", "--secret", "ANTHROPIC_API_KEY@api.anthropic.com", addHost, "--budget", "0.5")
	w.awaitCopy("begun")
	box.Equal(t, m.Last().Key, apiKey)
	w.hasNowhere(apiKey)
	box.Holds(t, w.Must("receipt"), "ANTHROPIC_API_KEY", "$1.00", "running")
	w.letGo()
	w.Run("wait", "--on", "vps", "work")
	w.Must("apply")
	if answers := w.Read("answers"); len(m.Requests()) != 1 || !strings.HasPrefix(answers, "200 4") {
		t.Errorf("the budget let %d calls through: %s", len(m.Requests()), answers)
	}
	box.Holds(t, w.Read("seen"), "ANTHROPIC_API_KEY=sk-ant-", "removed-by-jetable")
	w.hasNowhere(apiKey)
}

// startAgent gives the laptop an ssh-agent with one key.
func (w *world) startAgent() ssh.PublicKey {
	public, private := sshd.NewKey(w.t, filepath.Join(w.Home, ".ssh/mine"))
	keyring := agent.NewKeyring()
	must(w.t, keyring.Add(agent.AddedKey{PrivateKey: private, Comment: "mine"}))
	listener, err := net.Listen("unix", filepath.Join("/run", w.t.Name()))
	must(w.t, err)
	w.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	w.Env = append(w.Env, "SSH_AUTH_SOCK="+listener.Addr().String())
	return public
}

// gitHost starts an sshd that the laptop knows.
func (w *world) gitHost(address string) *sshd.Daemon {
	d := sshd.New(w.t, address+":22")
	known := filepath.Join(w.Home, ".ssh/known_hosts")
	w.Write(known, w.Read(known)+d.KnownHost)
	return d
}

func login(host string) string {
	return fmt.Sprintf("ssh -o BatchMode=yes -o LogLevel=quiet %s@%s echo in || echo out", sshd.Account, host)
}

func TestTheSSHAgentSignsWhileAttached(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	key := string(ssh.MarshalAuthorizedKey(w.startAgent()))
	w.gitHost("198.51.100.201").Authorize(t, key)
	w.gitHost("198.51.100.202").Authorize(t, key)
	w.Must("run", "--on", "vps", "-d", "--name", "box", "--ssh-agent", "--allow", "198.51.100.201:22", "--",
		"sh", "-c", login("198.51.100.201")+"; touch begun; sleep 600")
	w.awaitCopy("begun")
	box.Equal(t, w.Must("logs", "box"), "out")
	inside := func(script string) string { return w.Must("exec", "--on", "vps", "box", "--", "sh", "-c", script) }
	box.Equal(t, inside(login("198.51.100.201")), "in")
	box.Equal(t, inside(`ssh-add -L >/tmp/key; for use in git file; do echo x | ssh-keygen -qY sign -n $use -f /tmp/key >/dev/null 2>&1 && echo $use; done; :`), "git")

	// The server opens a host by itself. Only the laptop's own word counts.
	w.server.Must("allow", "--name", "box", "198.51.100.202:22")
	box.Equal(t, inside(login("198.51.100.202")), "out")
	w.Must("allow", "--on", "vps", "198.51.100.202:22")
	box.Equal(t, inside(login("198.51.100.202")), "in")
	box.Holds(t, w.Must("receipt", "--json"), `"purpose": "login"`, `"host": "198.51.100.201"`, "only messages for git are signed")
	for _, name := range []string{"mine", "login"} {
		w.hasNowhere(strings.Split(w.Read(filepath.Join(w.Home, ".ssh", name)), "\n")[3])
	}
	w.server.Host("! grep -rq -D skip --exclude-dir=machine 'PRIVATE KEY' ~")
}

func TestADeployKeyPushesWhileDetached(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	origin, other := w.gitHost("198.51.100.203"), w.gitHost("198.51.100.204")
	w.Host(fmt.Sprintf("git init -q --bare %s/app.git; git init -q; git commit -q --allow-empty -m first; git remote add origin %s@198.51.100.203:%[1]s/app.git", origin.Dir, sshd.Account))
	box.Holds(t, w.ends(125, "run", "--on", "vps", "--deploy-key", "--", "true").Stderr, "jetable remote key")
	box.Holds(t, w.ends(125, "run", "--deploy-key", "--", "true").Stderr, "--on")
	box.Holds(t, w.ends(125, "remote", "key", "vps", "git@unknown.example:app.git").Stderr, "known_hosts")
	public := w.Must("remote", "key", "vps")
	box.Equal(t, w.Must("remote", "key", "vps", "ssh://git@198.51.100.203"+origin.Dir+"/app"), public)
	origin.Authorize(t, public)
	other.Authorize(t, public)

	w.Must("run", "--on", "vps", "-d", "--deploy-key", "--allow", "198.51.100.204:22", "--", "sh", "-c",
		"touch begun; "+awaitGo+"; git commit -q --allow-empty -m second; git push -q origin main 2>/dev/null; "+login("198.51.100.204")+"; touch pushed")
	w.awaitCopy("begun")
	w.letGo()
	w.awaitCopy("pushed")
	box.Equal(t, w.Host("git -C "+origin.Dir+"/app.git log --format=%s main"), "second\nfirst")
	box.Equal(t, w.Must("logs"), "out")
	w.Host("! grep -rq 'PRIVATE KEY' ~/.local ~/.config")

	box.Equal(t, w.Must("remote", "key", "--rm", "vps"), public)
	w.server.Host("! grep -rq -D skip --exclude-dir=machine 'PRIVATE KEY' ~")
}
