//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const rootDevice = "/dev/vda"

// boot is process 1. It leaves the initramfs for the image, starts the daemon
// and becomes systemd, or a mere reaper when the image has none.
func boot() error {
	if os.Getpid() != 1 {
		return errors.New("not process 1")
	}
	if err := mount("devtmpfs", "/dev", "devtmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}
	if err := loadModules(); err != nil {
		return err
	}
	if err := enterImage(); err != nil {
		return err
	}
	if err := mountSystem(); err != nil {
		return err
	}
	daemon, err := syscall.ForkExec(self, []string{daemonName}, &syscall.ProcAttr{
		Env:   []string{"GODEBUG=asyncpreemptoff=1"}, // under emulation every goroutine seems to run for too long
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return fmt.Errorf("start the daemon: %w", err)
	}
	if hasSystemd() {
		return becomeSystemd()
	}
	if err := mount("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, ""); err != nil {
		return err
	}
	for {
		if pid, _ := unix.Wait4(-1, nil, 0, nil); pid == daemon {
			return errors.New("the daemon has ended")
		}
	}
}

// loadModules loads the drivers that the host put in the initramfs, in name order.
func loadModules() error {
	paths, _ := filepath.Glob("/modules/*")
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		flags := 0
		if filepath.Ext(path) != ".ko" {
			flags = unix.MODULE_INIT_COMPRESSED_FILE
		}
		err = unix.FinitModule(int(f.Fd()), "", flags)
		_ = f.Close()
		if err != nil && !errors.Is(err, unix.EEXIST) {
			return fmt.Errorf("load %s: %w", path, err)
		}
	}
	return nil
}

// await retries attempt while a device that it needs has yet to appear.
func await(attempt func() error) (err error) {
	for range 3000 {
		if err = attempt(); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

func enterImage() error {
	const dir = "/image"
	// Inode tables are left alone because a disk that reads as zeros needs no zeroing.
	err := await(func() error { return mount(rootDevice, dir, "ext4", unix.MS_NOATIME, "discard,noinit_itable") })
	if err != nil {
		return err
	}
	if err := growToDisk(dir); err != nil {
		return fmt.Errorf("grow the file system: %w", err)
	}
	if err := mount("/dev", dir+"/dev", "", unix.MS_MOVE, ""); err != nil {
		return err
	}
	return errors.Join(unix.Chdir(dir), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), unix.Chdir("/"))
}

// growToDisk makes the file system at dir fill its device.
func growToDisk(dir string) error {
	const ext4Resize, blockSize = 0x40086610, 4096
	device, err := os.Open(rootDevice)
	if err != nil {
		return err
	}
	defer device.Close()
	size, err := unix.Seek(int(device.Fd()), 0, unix.SEEK_END)
	if err != nil {
		return err
	}
	root, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	blocks := uint64(size / blockSize)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, root.Fd(), ext4Resize, uintptr(unsafe.Pointer(&blocks))); errno != 0 {
		return errno
	}
	return nil
}

func mountSystem() error {
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	for link, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		if err := os.Symlink("/proc/self/fd"+target, "/dev/"+link); err != nil {
			return err
		}
	}
	return errors.Join(
		mount("proc", "/proc", "proc", plain, ""),
		mount("sysfs", "/sys", "sysfs", plain, ""),
		mount("tmpfs", "/run", "tmpfs", plain, "mode=755"),
		mount("tmpfs", "/dev/shm", "tmpfs", plain, "mode=1777"),
		mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID, "gid=5,mode=620,ptmxmode=666"),
	)
}

func mount(source, target, kind string, flags uintptr, data string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(source, target, kind, flags, data); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}
