//go:build linux

package walls

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/test/fixture/box"
)

const (
	rootless = "JETABLE_TEST_ROOTLESS"
	// userID is the one that root's machines have inside, so the two can share a template.
	userID = 1000
)

// Root runs the tests again as an ordinary user, with no capability. Anyone else has just done so.
func TestWithoutRoot(t *testing.T) {
	const tests = "TestConformance/(vm|process|gvisor)|TestTheProcessWallShows|TestTheProjectStaysClean"
	again := exec.Command("/proc/self/exe", "-test.v", "-test.run", tests)
	again.Env = append(os.Environ(), rootless+"=1", "JETABLE_TEST_STORE="+box.Store(), "HOME=/nonexistent")
	again.Dir = "/"
	if os.Getuid() == 0 {
		runtime.LockOSThread() // and the thread ends with the test
		if err := becomeADesktop(t.TempDir()); err != nil {
			t.Fatal(err)
		}
		again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: userID, Gid: userID}}
	}
	output, err := again.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	box.Holds(t, string(output), "--- PASS: TestConformance/vm ", "--- PASS: TestConformance/process ", "--- PASS: TestConformance/gvisor ")
}

// becomeADesktop gives this thread mounts of its own, in which the two devices
// are open to all, as most distributions have them, and the store is the user's.
func becomeADesktop(dir string) error {
	if err := errors.Join(unix.Unshare(unix.CLONE_NEWNS), unix.Mount("tmpfs", dir, "tmpfs", 0, "")); err != nil {
		return err
	}
	defer func() { _ = unix.Unmount(dir, unix.MNT_DETACH) }()
	for device, minor := range map[string]uint32{"/dev/fuse": 229, "/dev/net/tun": 200} {
		own := filepath.Join(dir, filepath.Base(device))
		err := errors.Join(unix.Mknod(own, unix.S_IFCHR, int(unix.Mkdev(10, minor))), os.Chmod(own, 0o666), unix.Mount(own, device, "", unix.MS_BIND, ""))
		if err != nil {
			return err
		}
	}
	// The fixtures listen on low ports, in the tests' own network namespace.
	return errors.Join(os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0), lend(box.Store()))
}

// lend mounts root's folder so that it is the user's.
func lend(dir string) error {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: userID, Size: 1}}
	holder := exec.Command("sleep", "1000")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
	if err := holder.Start(); err != nil {
		return err
	}
	defer func() { _, _ = holder.Process.Kill(), holder.Wait() }()
	mapping, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	if err != nil {
		return err
	}
	defer mapping.Close()
	mount, err := unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	if err := unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(mapping.Fd())}); err != nil {
		return err
	}
	return unix.MoveMount(mount, "", unix.AT_FDCWD, dir, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}
