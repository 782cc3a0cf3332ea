//go:build linux && slow

package install

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

const release = "1.2.3"

// goInstall installs the checkout as Go would a release, from a git URL that leads to $0/repository.
// The module cache, $1, does not keep that release, nor does Go's index of it, and git may use no network.
const goInstall = `export GIT_CONFIG_GLOBAL=$0/gitconfig GIT_CONFIG_NOSYSTEM=1 GIT_ALLOW_PROTOCOL=file
git config --global "url.file://$0/repository.insteadOf" https://github.com/jetable/jetable
git init -q --bare "$0/repository"
(export GIT_DIR=$0/repository GIT_WORK_TREE=.; git add -A; git -c user.name=Test -c user.email=test@example.test commit -qm Release; git tag v` + release + `)
cd "$0"
GODEBUG=goindex=0 GOBIN=$0/bin GOPRIVATE=github.com/jetable unshare --mount --map-root-user sh -ec '
	for dir in github.com/jetable cache/download/github.com/jetable cache/vcs; do mkdir -p "$0/$dir"; mount -t tmpfs none "$0/$dir"; done
	go install github.com/jetable/jetable/cmd/jetable@v` + release + `' "$1"`

// newcomer is a user without root who has done nothing but `go install`.
type newcomer struct {
	*box.Box
	dir, program string
}

const newcomerID = "4242"

func newNewcomer(t *testing.T) newcomer {
	b := box.New(t).Online()
	dir := filepath.Dir(b.Home)
	n := newcomer{b, dir, filepath.Join(dir, "bin", "jetable")}
	cache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	n.inCheckout(t, goInstall, string(bytes.TrimSpace(cache)))
	// The user has the modules that `go install` fetched, and their own store.
	modules := filepath.Join(n.dir, "modules")
	b.Env = append(b.Env, "XDG_DATA_HOME=", "SSL_CERT_FILE="+filepath.Join(n.dir, "roots.pem"), "GOPROXY=off", "GOFLAGS=-mod=mod", "GOMODCACHE="+modules)
	b.Write("../roots.pem", b.Read(box.Roots()))
	if os.Getuid() != 0 {
		b.Host(fmt.Sprintf("ln -s %q %q", bytes.TrimSpace(cache), modules))
		return n
	}

	// Root makes an account that exists only in a mount namespace.
	b.Write("../etc/passwd", b.Read("/etc/passwd")+"newcomer:x:"+newcomerID+":"+newcomerID+"::"+b.Home+":/bin/sh\n")
	b.Write("../etc/subuid", "newcomer:300000:65536\n")
	b.Write("../become", fmt.Sprintf(`mount --bind %[1]q/etc/passwd /etc/passwd
mount --bind %[1]q/etc/subuid /etc/subuid
mount --bind %[1]q/etc/subuid /etc/subgid
mount --bind -o ro %[2]q %[3]q
exec setpriv --reuid %[4]s --regid %[4]s --clear-groups "$@"`, n.dir, bytes.TrimSpace(cache), modules, newcomerID))
	b.Host("mkdir ../modules; chmod 755 .. ../..; chown -R " + newcomerID + ":" + newcomerID + " . ../home")
	return n
}

// inCheckout runs a script with the developer's own Go. Its $0 is n.dir.
func (n newcomer) inCheckout(t *testing.T, script string, args ...string) {
	t.Helper()
	command := exec.Command("sh", append([]string{"-ec", script, n.dir}, args...)...)
	command.Dir = "../.."
	if r := n.Finish(command); r.Status != 0 {
		t.Fatal(r)
	}
}

func (n newcomer) expectRelease(t *testing.T) {
	t.Helper()
	if r := n.Finish(n.jetable("version")); !strings.HasPrefix(r.Stdout, "jetable v"+release+" ") {
		t.Error(r)
	}
}

func (n newcomer) jetable(args ...string) *exec.Cmd {
	if os.Getuid() != 0 {
		return n.HostCommand(n.program, args...)
	}
	return n.HostCommand("unshare", append([]string{"--mount", "sh", "-e", "../become", n.program}, args...)...)
}

func TestFirstRunWithoutRoot(t *testing.T) {
	n := newNewcomer(t)
	images := filepath.Join(n.Home, ".local/share/jetable/images")
	list := func(pattern string) []string {
		paths, _ := filepath.Glob(filepath.Join(images, pattern))
		return paths
	}
	n.expectRelease(t)
	if r := n.Finish(n.jetable("doctor")); r.Status != 0 || !strings.Contains(r.Stdout, "built on first use") {
		t.Fatal(r)
	}

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		interrupted := n.jetable("run", "--", "true")
		if err := interrupted.Start(); err != nil {
			t.Fatal(err)
		}
		box.Await(t, "the build to begin", func() bool { return len(list("work/*/tree")) > 0 })
		_ = interrupted.Process.Signal(signal)
		_ = interrupted.Wait()
		if left := list("*/image.json"); len(left) > 0 || signal == syscall.SIGINT && len(list("work/*")) > 0 {
			t.Fatalf("after %v: %v %v", signal, left, list("work/*"))
		}
	}

	// Each waits for the other's file, so they must run side by side.
	var runs [2]*exec.Cmd
	var outputs [2]bytes.Buffer
	for i := range runs {
		runs[i] = n.jetable("run", "--timeout", "3m", "--", "sh", "-ec", fmt.Sprintf("touch %d; until test -e %d; do sleep 0.2; done; id -u", i, 1-i))
		runs[i].Stdout, runs[i].Stderr = &outputs[i], &outputs[i]
		if err := runs[i].Start(); err != nil {
			t.Fatal(err)
		}
	}
	for i, run := range runs {
		if err := run.Wait(); err != nil || !strings.Contains(outputs[i].String(), "\n"+n.Host("stat -c %u .")+"\n") {
			t.Errorf("%v: %s", err, &outputs[i])
		}
	}
	said := outputs[0].String() + outputs[1].String()
	if strings.Count(said, "building the image") != 1 || strings.Count(said, "booting the image") != 1 || len(list("*/image.json")) != 1 || len(list("work/*")) != 0 {
		t.Errorf("want one build and nothing half made, got %v:\n%s", list("*/*"), said)
	}
	if owners := n.Host("stat -c %u . 0 1 | uniq"); strings.Contains(owners, "\n") {
		t.Errorf("the new files are not the user's: %s", owners)
	}
	tools := "git version; curl -V; ssh -V; python3 -V; node -v; npm -v; rg -V; echo 'int main(){}' | cc -xc -o /tmp/a -; sudo modprobe overlay\n" +
		`test -z "$(dpkg --audit)"; sudo apt-get check; test "$(dpkg -S /usr/bin/rg)" = "ripgrep: /usr/bin/rg"; test ! -e /usr/sbin/dpkg`
	if r := n.Finish(n.jetable("run", "--", "sh", "-ec", tools)); r.Status != 0 {
		t.Error(r)
	}

	// The same user has an image and a template by now, which saves minutes.
	t.Run("then from the Debian package", func(t *testing.T) {
		n.Box = n.For(t)
		tryPackage(t, n)
	})
}
