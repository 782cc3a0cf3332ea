//go:build linux

package guest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/sharefs"
	"github.com/jetable/jetable/internal/wire"
)

// port mounts the share in dir for runsc, which command starts. It is process 1
// of namespaces that hold nothing else, and the sandbox cannot reach it but by
// the file requests that gVisor's own file server makes.
func port(dir string, command []string) error {
	if os.Getpid() != 1 {
		return errors.New("not process 1")
	}
	unix.CloseOnExec(wire.ShareFD)
	const plain = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := errors.Join(mount("proc", "/proc", "proc", plain, ""), mount("tmpfs", dir, "tmpfs", plain, "mode=700"), os.Chdir(dir)); err != nil {
		return err
	}
	files, err := sharefs.PrepareIn(sharefs.Dirs{Mount: filepath.Join(dir, wire.PorterShare)})
	if err != nil {
		return err
	}
	defer files.Close()
	if err := files.Connect(os.NewFile(wire.ShareFD, "share")); err != nil {
		return err
	}
	widenDescriptors()
	runsc := exec.Command(command[0], command[1:]...)
	runsc.Dir, runsc.Stdin, runsc.Stdout, runsc.Stderr = "/", os.Stdin, os.Stdout, os.Stderr
	return runsc.Run()
}

// widenDescriptors leaves a high descriptor, of no use, for children to inherit, so that their
// tables start large. Each time that the table of a process with threads grows, it waits some 10 ms.
func widenDescriptors() {
	if fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_DUPFD, 1000)
		_ = unix.Close(fd)
	}
}
