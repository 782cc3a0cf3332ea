//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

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

// await retries attempt while something that it needs has yet to appear. It never
// gives up: the computer may only be slow, and the host has a deadline of its own.
func await(attempt func() error) error {
	for {
		if err := attempt(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// abort says why the machine cannot go on, and ends it. If process 1 merely
// exited, the kernel's panic would bury the cause.
func abort(cause error) {
	log.Print(cause)
	if os.Getpid() == 1 {
		_ = unix.IoctlSetInt(2, unix.TCSBRK, 1) // waits until the console has sent it
		unix.Sync()
		_ = unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART) // which ends QEMU, and unlike a power-off needs no ACPI
	}
	os.Exit(1)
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
