//go:build linux

package guest

import (
	"errors"
	"os"
	"os/exec"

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
	if err := errors.Join(mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), mount("proc", "/proc", "proc", plain, "")); err != nil {
		return err
	}
	files, err := sharefs.PrepareIn(sharefs.Dirs{Mount: dir})
	if err != nil {
		return err
	}
	defer files.Close()
	if err := files.Connect(os.NewFile(wire.ShareFD, "share")); err != nil {
		return err
	}
	runsc := exec.Command(command[0], command[1:]...)
	runsc.Stdin, runsc.Stdout, runsc.Stderr = os.Stdin, os.Stdout, os.Stderr
	return runsc.Run()
}
