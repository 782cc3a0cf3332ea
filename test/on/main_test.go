//go:build linux

// Package on tests --on through a real ssh and a real sshd. The server is a
// second home folder on this computer, behind a relay that can be cut.
package on

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// bridgeVariable has this program stand in for a server's jetable, as a way to the socket that it names.
const bridgeVariable = "JETABLE_TEST_BRIDGE"

func TestMain(m *testing.M) {
	if socket := os.Getenv(bridgeVariable); socket != "" {
		if conn, err := net.Dial("unix", socket); err == nil {
			go func() { _, _ = io.Copy(conn, os.Stdin); os.Exit(0) }()
			_, _ = io.Copy(os.Stdout, conn)
		}
		return
	}
	box.Main(m, box.Ran("run", "--offline", "--isolation", "gvisor", "--", "true"), box.Agent("claude"))
}

const account = "tester"

// accounts gives the tests' mount namespace a list of users of its own, so that
// neither ssh nor sshd looks in a real home folder, and what sshd needs in /run.
var accounts = sync.OnceValue(func() error {
	dir := filepath.Dir(box.Program())
	passwd := fmt.Sprintf("%s:*:%d:%d::%s:/bin/sh\nsshd:*:65533:65533::/run/sshd:/bin/false\n", account, os.Getuid(), os.Getgid(), dir)
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "passwd"), []byte(passwd), 0o644),
		unix.Mount(filepath.Join(dir, "passwd"), "/etc/passwd", "", unix.MS_BIND, ""),
		unix.Mount("tmpfs", "/run", "tmpfs", 0, "mode=755"), os.Mkdir("/run/sshd", 0o755),
	)
})

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newKey writes a private key, and returns its public half.
func newKey(t *testing.T, path string) (ssh.PublicKey, ed25519.PrivateKey) {
	public, private, _ := ed25519.GenerateKey(nil)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, pem.EncodeToMemory(block), 0o600)))
	key, err := ssh.NewPublicKey(public)
	must(t, err)
	return key, private
}

// An sshd starts a real one for each connection, and passes the bytes on.
type sshd struct {
	address, dir string
	// knownHost is its line for known_hosts.
	knownHost string
	// up and down count bytes. A connection is cut when one passes its limit, unless that is zero.
	up, down, upLimit, downLimit atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
}

func newSSHD(t *testing.T, address string) *sshd {
	must(t, accounts())
	listener, err := net.Listen("tcp", address)
	must(t, err)
	d := &sshd{address: listener.Addr().String(), dir: t.TempDir()}
	hostKey, _ := newKey(t, filepath.Join(d.dir, "host"))
	d.knownHost = knownhosts.Line([]string{d.address}, hostKey) + "\n"
	settings := fmt.Sprintf("HostKey %s/host\nAuthorizedKeysFile %[1]s/authorized\nStrictModes no\nUsePAM no\nPermitUserRC no\n"+
		"PasswordAuthentication no\nKbdInteractiveAuthentication no\nKexAlgorithms curve25519-sha256\nLogLevel QUIET\n", d.dir)
	must(t, os.WriteFile(filepath.Join(d.dir, "config"), []byte(settings), 0o600))
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			d.mu.Lock()
			d.conns = append(d.conns, conn)
			d.mu.Unlock()
			serving.Go(func() { d.serve(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		d.cut()
		serving.Wait()
	})
	return d
}

func (d *sshd) authorize(t *testing.T, line string) {
	must(t, os.WriteFile(filepath.Join(d.dir, "authorized"), []byte(line), 0o600))
}

func (d *sshd) serve(conn net.Conn) {
	defer conn.Close()
	command := exec.Command("/usr/sbin/sshd", "-i", "-f", filepath.Join(d.dir, "config"))
	command.Env = []string{}
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	if command.Start() != nil {
		return
	}
	go func() {
		pass(in, conn, &d.up, &d.upLimit)
		_, _, _ = in.Close(), out.Close(), conn.Close()
	}()
	pass(conn, out, &d.down, &d.downLimit)
	_, _ = conn.Close(), out.Close()
	_ = command.Wait()
}

func pass(to io.Writer, from io.Reader, count, limit *atomic.Int64) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if total := count.Add(int64(n)); err != nil || limit.Load() > 0 && total > limit.Load() {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// cut drops every connection.
func (d *sshd) cut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.conns {
		_ = conn.Close()
	}
}

// A world is a laptop, and its remote "vps".
type world struct {
	*box.Box
	server *box.Box
	sshd   *sshd
	t      *testing.T
}

// The tests' agent is a shell that runs the lines of its prompt marked "$ ".
const userConfig = `
agent = "shell"
notify = 'echo "$JETABLE_OUTCOME $JETABLE_FILE" >>"$HOME/notified"'

[agents.shell]
command = ["bash", "-c", 'cat >/tmp/prompt; eval "$(sed -n "s/^[$] //p" /tmp/prompt)"']
copy = [".shell/*.md"]
`

func newWorld(t *testing.T, wall settings.Wall) *world {
	w := &world{Box: box.New(t), server: box.New(t), t: t}
	w.sshd = newSSHD(t, "127.0.0.1:0")
	dotSSH := filepath.Join(w.Home, ".ssh")
	key, _ := newKey(t, filepath.Join(dotSSH, "login"))
	w.sshd.authorize(t, string(ssh.MarshalAuthorizedKey(key)))
	host, port, _ := net.SplitHostPort(w.sshd.address)
	w.Write(filepath.Join(dotSSH, "known_hosts"), w.sshd.knownHost)
	w.Write(filepath.Join(dotSSH, "config"), fmt.Sprintf("Port %s\nIdentityFile %s/login\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile %[2]s/known_hosts\nBatchMode yes\n", port, dotSSH))
	w.Write(filepath.Join(w.Dirs().Config, "config.toml"), userConfig)
	must(t, remote.Remote{
		Name: "vps", Host: host, Options: []string{"-F", filepath.Join(dotSSH, "config")}, Account: account, Program: filepath.Join(w.sshd.dir, "jetable"), Wall: wall,
	}.Save(w.Dirs()))
	must(t, os.Remove(filepath.Join(w.server.Home, ".gitconfig")))
	w.install("exec env -i " + printable.Words(append(w.server.Env, box.Program())) + ` "$@"`)
	t.Cleanup(func() {
		for name := range strings.FieldsSeq(w.server.Run("ls", "-q").Stdout) {
			w.server.Run("rm", "--force", name)
		}
	})
	return w
}

// install makes a script the server's jetable.
func (w *world) install(script string) {
	path := filepath.Join(w.sshd.dir, "jetable")
	w.Write(path+".sh", script+"\n")
	w.Host(fmt.Sprintf(`printf '#!/bin/sh\n. "$0.sh"\n' >%s; chmod +x %[1]s`, printable.Word(path)))
}

// sh runs a script in a new sandbox on the server, which must succeed.
func (w *world) sh(script string, flags ...string) box.Result {
	w.t.Helper()
	return w.ends(0, append(append([]string{"run", "--on", "vps"}, flags...), "--", "bash", "-ec", script)...)
}

// ends runs jetable, which must end with that status.
func (w *world) ends(status int, args ...string) box.Result {
	w.t.Helper()
	result := w.Run(args...)
	if result.Status != status {
		w.t.Fatalf("%q: want status %d; got %v", args, status, result)
	}
	return result
}

// onServer lists the server's files that match a pattern under its home.
func (w *world) onServer(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(w.server.Home, pattern))
	return paths
}

// copyOf returns the server's only copy of a file of the project, or "".
func (w *world) copyOf(name string) string {
	return strings.Join(w.onServer(filepath.Join("work/tasks/*/files", w.Project, name)), " ")
}

func (w *world) awaitCopy(name string) {
	w.t.Helper()
	box.Await(w.t, name+" on the server", func() bool { return w.copyOf(name) != "" })
}

func (w *world) lacks(names ...string) {
	w.t.Helper()
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(w.Project, name)); err == nil {
			w.t.Errorf("the project has %s", name)
		}
	}
}

// background starts jetable, and returns what waits for it.
func (w *world) background(args ...string) (*exec.Cmd, func() box.Result) {
	var stdout, stderr strings.Builder
	command := w.Command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	must(w.t, command.Start())
	wait := sync.OnceValue(func() box.Result {
		_ = command.Wait()
		return box.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: command.ProcessState.ExitCode()}
	})
	w.t.Cleanup(func() {
		_ = command.Process.Kill()
		wait()
	})
	return command, wait
}
