//go:build linux

// Package on tests --on through a real ssh and a real sshd. The server is a
// second home folder on this computer, behind a relay that can be cut.
package on

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sshd"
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A world is a laptop, and its remote "vps".
type world struct {
	*box.Box
	server *sshd.Server
	sshd   *sshd.Daemon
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
	w := &world{Box: box.New(t), t: t}
	w.Write(filepath.Join(w.Dirs().Config, "config.toml"), userConfig)
	w.server = sshd.Serve(t, w.Box, wall)
	w.sshd = w.server.Daemon
	return w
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
