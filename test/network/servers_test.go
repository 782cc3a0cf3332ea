//go:build linux

package network

import (
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

// background runs a server until the test ends.
func background(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGINT)
		_ = command.Wait()
	})
}

// bareRepository makes repo.git, with one commit, and returns the folder that holds it.
func bareRepository(t *testing.T, b *box.Box) string {
	dir := t.TempDir()
	b.Host("cd " + dir + "; git init -q work; git -C work commit -q --allow-empty -m first; git clone -q --bare work repo.git")
	return dir
}

// gitOverHTTP serves the repositories in dir to whoever has the token for a password.
func gitOverHTTP(t *testing.T, dir string) http.HandlerFunc {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=user"}}
	return func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}
}

// sshd serves port 22 of name, for a user "git" whose home is dir and who has the
// given public keys. Each sshd has mounts of its own, with made-up accounts.
func sshd(b *box.Box, n *internet.Internet, name, dir, keys string) (hostKey string) {
	base := filepath.Join(dir, name)
	b.Host("ssh-keygen -q -t ed25519 -N '' -f " + base)
	b.Write(base+".keys", keys)
	b.Write(base+".passwd", fmt.Sprintf("git:*:%d:%d::%s:/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n", os.Getuid(), os.Getgid(), dir))
	b.Write(base+".conf", "HostKey "+base+"\nAuthorizedKeysFile "+base+".keys\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n")
	script := `mount --bind "$0.passwd" /etc/passwd; mount -t tmpfs -o mode=755 run /run; mkdir /run/sshd; exec /usr/sbin/sshd -i -E "$0.log" -f "$0.conf"`
	n.TCP(name, 22, func(conn net.Conn) {
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			return
		}
		defer socket.Close()
		command := b.HostCommand("unshare", "--mount", "sh", "-ec", script, base)
		command.Stdin, command.Stdout = socket, socket
		_ = command.Run()
	})
	return b.Read(base + ".pub")
}
