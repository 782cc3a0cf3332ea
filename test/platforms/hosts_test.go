//go:build linux && platforms

package platforms

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// The subtests share one computer.
func TestOtherHosts(t *testing.T) {
	c := newComputer(t)
	c.root(folders)
	c.run("a plain user", func(t *testing.T, c *computer) {
		box.Equal(t, c.user("id -un; "+behindProcess+"touch made; stat -c %U made"), "user\nuser")
		box.Holds(t, c.user("jetable image ls"), "default")
	})
	c.run("a folder that ignores case", ignoresCase)
	c.run("short names", shortNames)
	c.run("a file system that raises no events", raisesNoEvents)
	c.run("only Fedora's certificates", fedorasBundle)
	c.run("rootless Podman", rootlessPodman)
	for _, folder := range []string{"casefold", "silent"} {
		c.run("the self-test in "+folder, func(t *testing.T, c *computer) {
			box.Holds(t, c.withKVM().user("TMPDIR=~/"+folder+" jetable doctor --self-test"), "self-test passed")
		})
	}
}

const behindProcess = "jetable run --offline --isolation process -- "

// folders gives the user three: ext4 that ignores case, FAT, and a FUSE mirror of ~/backing.
const folders = `cd /home/user; modprobe loop
	mkdir -p /mnt/casefold casefold fat backing silent
	truncate -s 64M /tmp/casefold /tmp/fat
	mkfs.ext4 -q -O casefold /tmp/casefold; mount -o loop /tmp/casefold /mnt/casefold
	mkdir /mnt/casefold/home; chattr +F /mnt/casefold/home; mount --bind /mnt/casefold/home casefold
	mkfs.vfat /tmp/fat; mount -o loop,uid=user,gid=user /tmp/fat fat
	chown user: casefold backing; bindfs backing silent`

func ignoresCase(t *testing.T, c *computer) {
	const (
		project = `cd $(mktemp -d -p ~/casefold); mkdir Dir; echo one >Foo; echo two >Dir/x; echo three >$'caf\u00e9'; test -e FOO
			list() { grep -r . | LC_ALL=C sort | xargs; }
			`
		files  = "Dir/x:two Foo:one caf\u00e9:three"
		rename = `bash -ec 'mv Foo t; mv t foo; mv caf* t; mv t "$(printf "cafe\314\201")"'`
		after  = "Dir/x:two cafe\u0301:three foo:one"
	)
	c.run("undo", func(t *testing.T, c *computer) {
		got := c.user(project + behindProcess + rename + "; list; jetable undo >&2; list; jetable undo --redo >&2; list")
		box.Equal(t, got, after+"\n"+files+"\n"+after)
	})
	c.run("undo of a folder", func(t *testing.T, c *computer) {
		got := c.user(project + behindProcess + "sh -ec 'mv Dir t; mv t dir; echo new >dir/x'; list; jetable undo >&2; list")
		box.Equal(t, got, "Foo:one caf\u00e9:three dir/x:new\n"+files)
	})
	c.run("apply", func(t *testing.T, c *computer) {
		got := c.user(project + strings.Replace(behindProcess, "run", "run --review", 1) + rename + "; jetable apply >&2; list; jetable undo >&2; list")
		box.Equal(t, got, after+"\n"+files)
	})
	c.run("path rules", func(t *testing.T, c *computer) {
		got := c.user(project + "echo secret >.env; echo mine >.envrc; " + behindProcess +
			"sh -c 'cat .ENV .Env Foo; echo planted >.ENVRC; mkdir .VSCode; echo planted >.VSCode/Tasks.json'; list")
		box.Equal(t, got, "one\n.env:secret .envrc:mine "+files)
	})
}

func shortNames(t *testing.T, c *computer) {
	got := c.user(`cd $(mktemp -d -p ~/fat); echo secret >.env; echo mine >.envrc; echo one >Foo; cat ENV~1
		` + behindProcess + `sh -c 'cat ENV~1 env~1 Foo; echo planted >ENVRC~1; mv Foo t; mv t foo'
		cat .envrc; ls; jetable undo >&2; ls`)
	box.Equal(t, got, "secret\none\nmine\nfoo\nFoo")
}

func raisesNoEvents(t *testing.T, c *computer) {
	got := c.user(`mkdir ~/backing/project; cd ~/silent/project; echo old >file
		` + behindProcess + `timeout 300 sh -c 'ls >/dev/null; cat file; until grep -q newer file && test -e added; do sleep 1; done; cat file' |
		{ read first; echo $first; echo newer >~/backing/project/file; touch ~/backing/project/added; cat; }`)
	box.Equal(t, got, "old\nnewer")
}

func fedorasBundle(t *testing.T, c *computer) {
	c.root(`mv /etc/ssl/certs /etc/ssl/debian; mkdir -p /etc/ssl/certs /etc/pki/ca-trust/extracted/pem; cd $_
		openssl req -x509 -newkey ed25519 -nodes -subj /CN=host.jetable.internal -keyout /tmp/site.key -out tls-ca-bundle.pem; chown user /tmp/site.key`)
	defer c.root("rmdir /etc/ssl/certs; mv /etc/ssl/debian /etc/ssl/certs; rm -r /etc/pki/ca-trust /tmp/site.key")
	got := c.user(`openssl s_server -www -accept 127.0.0.1:8443 -cert /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem -key /tmp/site.key >/dev/null &
		trap "kill $!" EXIT; until (: </dev/tcp/127.0.0.1/8443) 2>/dev/null; do sleep 1; done
		jetable run --offline --host-port 8443 --isolation process -- curl -sS -o /dev/null -w '%{http_code}' https://host.jetable.internal:8443`)
	box.Equal(t, got, "200")
}

func rootlessPodman(t *testing.T, c *computer) {
	c.root("loginctl enable-linger user; systemctl start user@2000")
	got := c.user(`export XDG_RUNTIME_DIR=/run/user/2000; cd $(mktemp -d -p ~); echo secret >.env; echo old >file
		podman info --format '{{.Host.Security.Rootless}}'
		jetable run --offline --isolation container --memory 512M -- sh -c 'cat .env; echo new >file; cat /sys/fs/cgroup/memory.max; grep CapEff /proc/self/status'
		cat file; stat -c %U file; jetable undo >&2; cat file; podman ps --all --quiet`)
	box.Equal(t, got, "true\n536870912\nCapEff:\t0000000000000000\nnew\nuser\nold")
}
