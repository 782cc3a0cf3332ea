//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/container"
	"github.com/jetable/jetable/internal/wire"
)

// This program stands in front of runc, for Docker, BuildKit and Podman, and gives each container the sandbox's authority and mirrors.
const (
	runtimeProgram = "/run/jetable-runc"
	runtimeLink    = "/usr/local/sbin/runc"
)

// provideRuntime leaves only a link and a setting on the disk, which may become an image. Nothing here is worth failing a start for.
func (a account) provideRuntime() {
	if os.WriteFile(runtimeProgram, nil, 0o755) != nil || unix.Mount(self, runtimeProgram, "", unix.MS_BIND, "") != nil {
		return
	}
	_ = os.WriteFile(wire.ContainerApt, []byte(container.Apt), 0o644)
	_ = a.makeDir(filepath.Dir(runtimeLink))
	_ = os.Symlink(runtimeProgram, runtimeLink) // unless the image has its own there
	_ = a.write(wire.File{Path: "/etc/containers/containers.conf.d/50-jetable.conf", Data: []byte("[engine]\nruntime = \"" + runtimeLink + "\"\n")})
}

// runtimeIfAsked becomes the real runtime, if this process was started as one.
func runtimeIfAsked() {
	if filepath.Base(os.Args[0]) != "runc" {
		return
	}
	if len(os.Args) == 3 && os.Args[1] == container.TakeBackArg {
		container.TakeBack(os.Args[2])
		os.Exit(0)
	}
	root, err := container.Equip(runtimeProgram, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "jetable: the container may not trust the sandbox's gateway:", err)
	}
	path, err := realRuntime()
	if err == nil && root == "" {
		err = syscall.Exec(path, os.Args, os.Environ())
	} else if err == nil {
		err = runAndTakeBack(path, root)
	}
	fmt.Fprintln(os.Stderr, "jetable:", err)
	os.Exit(127)
}

func realRuntime() (string, error) {
	for _, name := range []string{"runc", "crun"} {
		for _, dir := range []string{"/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin"} {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", errors.New("neither runc nor crun is installed")
}

// runAndTakeBack exits as the runtime does, and returns only if that does not start.
func runAndTakeBack(path, root string) error {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGWINCH)
	command := &exec.Cmd{Path: path, Args: os.Args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		for s := range signals {
			_ = command.Process.Signal(s)
		}
	}()
	_ = command.Wait()
	container.TakeBack(root)
	os.Exit(command.ProcessState.ExitCode())
	return nil
}
