//go:build linux && slow

package rented

import (
	"context"
	_ "embed" // for boot.sh
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/cgroup"
)

const (
	// memory is what the kernel of a server of 2 GB leaves to programs.
	memory = 1900 << 20
	// diskSize leaves the 5 GB free that docs/remote.md asks for.
	diskSize = "5400M"
	// firstID is the server's root, on this computer. It has no rights here.
	firstID, ids = 1 << 24, 1 << 20

	address, resolver = "192.0.2.2", "198.51.100.1"
)

//go:embed testdata/boot.sh
var bootScript string

// A server has 2 GB of memory, no swap and no KVM. Its one link leads to the tests' namespace.
type server struct {
	t        *testing.T
	provider *box.Box
	root     string
	group    *cgroup.Group
	first    *exec.Cmd
	boots    int
}

// bare makes the system what a provider hands over: an admin with sudo and a key.
const bare = `
useradd -m -s /bin/bash -G sudo -p '*' admin; echo 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin
install -d /home/admin/.ssh; echo "$1" >/home/admin/.ssh/authorized_keys
echo "$2" >/usr/local/share/ca-certificates/tests.crt; update-ca-certificates >&2
cat /etc/ssh/ssh_host_ed25519_key.pub`

// rent starts a server, and tells the laptop's ssh of it as "my-server".
func rent(t *testing.T, laptop *box.Box) *server {
	if os.Getuid() != 0 {
		t.Fatal("a server of namespaces needs root")
	}
	root, err := os.MkdirTemp("", "jetable-rented-") // where the server's root can get to it
	if err != nil {
		t.Fatal(err)
	}
	s := &server{t: t, provider: box.New(t), root: root}
	t.Cleanup(func() { s.provider.Host("umount -R " + root + " || :; rmdir " + root) })
	s.provider.Host(fmt.Sprintf(`PATH=$PATH:/usr/sbin:/sbin; root=%s id=%d
		mke2fs -q -t ext4 -m 0 -E root_owner=$id:$id disk %s; mount -o loop disk $root; mkdir $root/dev; chown $id:$id $root/dev
		mount -t tmpfs -o mode=755,uid=$id,gid=$id dev $root/dev
		for device in null zero full random urandom tty fuse; do cp -a /dev/$device $root/dev; chmod 666 $root/dev/$device; done`, root, firstID, diskSize))
	system, err := os.Open(systemPath())
	if err != nil {
		t.Fatal(err)
	}
	defer system.Close()
	unpack := s.asRoot("tar", "-xpC", root, "--numeric-owner", "--exclude=./dev")
	unpack.Stdin = system
	s.must(unpack)

	s.boot()

	laptop.Host(`mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -C laptop -f ~/.ssh/id`)
	laptop.Write(laptop.Home+"/.ssh/known_hosts", address+" "+s.console(bare, laptop.Read(laptop.Home+"/.ssh/id.pub"), string(box.Authority().PEM()))+"\n")
	laptop.Write(laptop.Home+"/.ssh/config", fmt.Sprintf("Host my-server\nHostName %s\nIdentityFile %s/.ssh/id\nIdentitiesOnly yes\nIdentityAgent none\n"+
		"UserKnownHostsFile %[2]s/.ssh/known_hosts\nGlobalKnownHostsFile /dev/null\nBatchMode yes\n", address, laptop.Home))
	return s
}

// asRoot returns a command that has the server's ids, and sees this computer's files.
func (s *server) asRoot(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	mapping := []syscall.SysProcIDMap{{HostID: firstID, Size: ids}}
	command.Dir, command.Env = "/", []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, UidMappings: mapping, GidMappings: mapping, GidMappingsEnableSetgroups: true, Credential: &syscall.Credential{},
	}
	return command
}

func (s *server) must(command *exec.Cmd) string {
	s.t.Helper()
	result := s.provider.Finish(command)
	if result.Status != 0 {
		s.t.Fatalf("%q: %v", command.Args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// boot starts systemd in new namespaces, so with no firewall rules and nothing in /run or /tmp.
func (s *server) boot() {
	s.boots++
	s.group = cgroup.New(s.t, fmt.Sprint(filepath.Base(s.root), "-", s.boots))
	// The shell waits until it is in its group, which is then the root of its namespace.
	s.first = s.asRoot("sh", "-ec", `read -r _; exec unshare --cgroup sh -euc "$0"`, bootScript)
	s.first.Env = append(s.first.Env, "ROOT="+s.root, "ADDRESS="+address, "RESOLVER="+resolver, fmt.Sprint("KIB=", memory>>10))
	s.first.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
	s.first.Stderr = os.Stderr
	proceed, err := s.first.StdinPipe()
	if err == nil {
		err = child.Start(s.first, syscall.SIGKILL)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(s.cutPower) // before the group is removed
	if err = s.group.LimitMemory(memory); err == nil {
		err = s.group.Join(s.first.Process.Pid)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.provider.Host(fmt.Sprintf(`PATH=$PATH:/usr/sbin:/sbin; chown %d:%[1]d %s/{.,cgroup.procs,cgroup.threads,cgroup.subtree_control}
		ip link delete server 2>/dev/null || :
		ip link add server type veth peer name eth0 netns %d; ip address add 192.0.2.1/24 dev server; ip link set server up`, firstID, s.group.Unified, s.first.Process.Pid))
	fmt.Fprintln(proceed)
	box.Await(s.t, "the server's sshd", func() bool {
		return s.provider.Finish(s.enter("systemctl -q is-active multi-user.target && systemctl -q is-active ssh")).Status == 0
	})
}

func (s *server) cutPower() {
	if s.first != nil {
		_ = s.first.Process.Kill()
		_ = s.first.Wait()
	}
}

func (s *server) enter(script string, args ...string) *exec.Cmd {
	// Until the server has its own root, the shell would be one of this computer's.
	command := exec.Command("nsenter", append([]string{"--all", "--target", strconv.Itoa(s.first.Process.Pid), "bash", "-ec", "test -e /run/rented\n" + script, "bash"}, args...)...)
	command.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	return command
}

// console runs a script as the server's root.
func (s *server) console(script string, args ...string) string {
	s.t.Helper()
	return s.must(s.enter(script, args...))
}

// watch samples the server's memory and disk, until the function that it returns gives the most of each.
func (s *server) watch() func() (memory, disk int64) {
	var memory, disk int64
	ctx, stop := context.WithCancel(s.t.Context())
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
			var stat syscall.Statfs_t
			_ = syscall.Statfs(s.root, &stat)
			memory, disk = max(memory, s.group.Count("anon", "rss", "shmem")), max(disk, int64(stat.Blocks-stat.Bfree)*stat.Bsize)
		}
	})
	return func() (int64, int64) {
		stop()
		sampling.Wait()
		return memory, disk
	}
}
