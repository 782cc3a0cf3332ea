//go:build linux && slow

// Package remote tests servers for --on. The server is a kept machine with a real sshd.
package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m, needServer) }

const (
	serverImage = "server"
	// serverPackages leave setup one to install, nftables: apt is slow by emulation.
	serverPackages = "systemd-sysv,dbus,libpam-systemd,iproute2,openssh-server,ca-certificates,qemu-system-x86,mmdebstrap,uidmap,runsc,libnftables1,unattended-upgrades"
	// sshPort is where the server's sshd is published, in the tests' own network namespace.
	sshPort  = 2222
	password = "s3 'cr\\et $x"
)

func debPath() string { return filepath.Join(box.Store(), "fixtures", "nftables.deb") }

// needServer needs the server's image, and the package that its mirror is to have.
func needServer() error {
	ctx, store := context.Background(), image.Store{Dir: dirs.Dirs{Data: filepath.Join(box.Store(), "jetable")}.Images()}
	built, err := store.Get(serverImage)
	if err != nil || !strings.HasSuffix(built.Note, strings.ReplaceAll(serverPackages, ",", ", ")) {
		if err := box.Ran("image", "build", serverImage, "--minimal", "--package", serverPackages)(); err != nil {
			return err
		}
		_ = os.Remove(debPath()) // it must match the image's library
		if built, err = store.Get(serverImage); err != nil {
			return err
		}
	}
	if _, err := os.Stat(debPath()); err == nil {
		return nil
	}
	index, err := image.HostArchive(ctx, built.Mirrors.Apt).Index(ctx, runtime.GOARCH)
	if err != nil {
		return err
	}
	deb, err := index.Fetch(ctx, "nftables")
	if err != nil {
		return err
	}
	return disk.WriteFile(debPath(), deb, 0o644)
}

// A rig is a laptop, and a server that it has rented.
type rig struct {
	*box.Box
	t *testing.T
	// provider runs the server's machine, and has its console.
	provider *box.Box
}

// bare is a server as it is rented: an admin whose sudo wants a password, an
// SSH server that cloud-init has let take passwords, and a home that is open.
const bare = `
useradd -m -s /bin/bash -G sudo admin; chmod 755 /home/admin; echo private >/home/admin/notes
usermod -p "$(openssl passwd -6 -salt 'rounds=1000$salt' "$1")" admin
install -D -m 644 key.pub /home/admin/.ssh/authorized_keys; install -D -m 644 key.pub /root/.ssh/authorized_keys
printf 'PasswordAuthentication yes\nPermitRootLogin yes\n' >/etc/ssh/sshd_config.d/50-cloud-init.conf
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
for id in 0 $(id -u admin); do ln -s /dev/null /etc/systemd/system/user@$id.service; done # they would take 5 s at each login
cp -r mirror /srv; rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/srv/mirror ./' >/etc/apt/sources.list
cat /etc/ssh/ssh_host_ed25519_key.pub`

// rent starts the server, which has no network.
func rent(t *testing.T) rig {
	r := rig{box.New(t), t, box.New(t)}
	r.Host(`mkdir ~/.ssh ~/bin; ssh-keygen -q -t ed25519 -N '' -C laptop -f ~/.ssh/id`)
	r.provider.Write("key.pub", r.Read(r.Home+"/.ssh/id.pub"))
	r.provider.Host(`mkdir mirror; cd mirror; cp ` + debPath() + ` .
		{ dpkg-deb -f nftables.deb; echo Filename: ./nftables.deb; stat -c 'Size: %s' nftables.deb; echo SHA256: $(sha256sum <nftables.deb | cut -c-64); } >Packages`)

	t.Cleanup(func() { r.provider.Run("rm", "--force", "server") })
	r.provider.Must("run", "-d", "--keep", "--name", "server", "--image", serverImage, "--memory", "2G", "--cpus", "1",
		"--offline", "-p", fmt.Sprint(sshPort, ":22"), "--", "sleep", "infinity")
	r.Write(r.Home+"/.ssh/known_hosts", "server "+r.root(bare, password)+"\n")

	// ssh finds the real user's files whatever HOME says, so it is always told where the laptop's are.
	r.Write(r.Home+"/.ssh/config", fmt.Sprintf(`Host my-server
  HostName 127.0.0.1
  Port %d
  HostKeyAlias server
Host *
  IdentityFile %[2]s/.ssh/id
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile %[2]s/.ssh/known_hosts
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
  KexAlgorithms curve25519-sha256
  Ciphers aes128-ctr
`, sshPort, r.Home))
	return r
}

// run runs a subtest, and ends the test if it fails: each builds on the one before.
func (r rig) run(name string, test func(rig)) {
	if !r.t.Run(name, func(t *testing.T) { test(r.reporting(t)) }) {
		r.t.FailNow()
	}
}

func (r rig) reporting(t *testing.T) rig { return rig{r.For(t), t, r.provider.For(t)} }

// root runs a script on the server's console.
func (r rig) root(script string, args ...string) string {
	r.t.Helper()
	return r.provider.Must(append([]string{"exec", "--root", "server", "--", "bash", "-ec", script, "bash"}, args...)...)
}

// ssh runs the laptop's.
func (r rig) ssh(args ...string) box.Result {
	r.t.Helper()
	return r.Finish(r.HostCommand("ssh", append([]string{"-F", r.Home + "/.ssh/config", "-o", "BatchMode=yes"}, args...)...))
}

// through returns the laptop with a script in place of ssh, in which $ssh is the real one.
func (r rig) through(script string) rig {
	r = r.reporting(r.t)
	r.Write(r.Home+"/bin/ssh", "#!/bin/bash\nssh="+r.Host("command -v ssh")+"\n"+script)
	r.Host("chmod +x ~/bin/ssh")
	r.Env = append(slices.Clone(r.Env), "PATH="+r.Home+"/bin:"+os.Getenv("PATH"))
	return r
}

// admin runs jetable, and gives it sudo's password.
func (r rig) admin(args ...string) box.Result {
	r.t.Helper()
	command := r.Command(append(args, "--yes", "--sudo-stdin")...)
	command.Stdin = strings.NewReader(password + "\r\n")
	return r.Finish(command)
}

// want checks a status, and what was printed.
func (r rig) want(result box.Result, status int, parts ...string) {
	r.t.Helper()
	var faults []error
	for _, part := range parts {
		if !strings.Contains(result.Stdout+result.Stderr, part) {
			faults = append(faults, fmt.Errorf("want %q", part))
		}
	}
	if result.Status != status || faults != nil {
		r.t.Fatalf("want status %d: %v\n%v", status, errors.Join(faults...), result)
	}
}

// tinyImage gives the laptop an image that is only busybox, so that the server need build none.
func (r rig) tinyImage() {
	store := r.OwnStore()
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		r.t.Fatal(err)
	}
	tiny, err := store.Add(image.NewID(), func(dir string) (image.Image, error) {
		tiny := image.Image{Arch: runtime.GOARCH, Layers: 1, Size: 8 << 20, Dir: dir}
		r.Host(fmt.Sprintf(`mkdir -p ~/tiny/{bin,etc,tmp,root}; cd ~/tiny; chmod 1777 tmp; cp %s bin/
			for name in sh cat env sed sleep; do ln -s busybox bin/$name; done
			echo root:x:0:0::/root:/bin/sh >etc/passwd; echo root:x:0: >etc/group
			PATH=$PATH:/usr/sbin:/sbin mke2fs -q -t ext4 -b 4096 -O ^has_journal -d . %s 8M`, busybox, tiny.Disks()[0]))
		return tiny, nil
	})
	if err := errors.Join(err, store.Name(image.DefaultName, tiny)); err != nil {
		r.t.Fatal(err)
	}
}
