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

// shim mounts the share in dir for runsc, which command starts. It is process 1
// of namespaces that hold nothing else, and the sandbox cannot reach it but by
// the file requests that gVisor's own file server makes.
func shim(dir string, command []string) error {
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
	files, err := sharefs.PrepareIn(os.NewFile(wire.ShareFD, "share"), sharefs.Dirs{Mount: filepath.Join(dir, wire.ShimShare)}, sharefs.Outside)
	if err != nil {
		return err
	}
	defer files.Close()
	if err := files.Connect(); err != nil {
		return err
	}
	runsc := exec.Command(command[0], command[1:]...)
	runsc.Dir, runsc.Stdin, runsc.Stdout, runsc.Stderr = "/", os.Stdin, os.Stdout, os.Stderr
	runsc.ExtraFiles = highDescriptor()
	return runsc.Run()
}

// highDescriptor gives a child one descriptor of no use, so that its table, and those of its own children,
// start large. A process with threads waits some 10 ms each time that its table grows; a fresh fork has none.
func highDescriptor() []*os.File {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil
	}
	return append(make([]*os.File, 512), os.NewFile(uintptr(fd), "unused"))
}
