package wall

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/jetable/jetable/internal/config"
	"github.com/jetable/jetable/internal/qemu"
)

// Program returns the program that makes the wall of these settings, or an
// error with the remedy. It starts nothing, so a wall may yet fail to start.
func Program(s config.Settings) (string, error) {
	switch {
	case s.Isolation == config.VM:
		return qemu.Program(runtime.GOARCH)
	case s.Isolation == config.Process && runtime.GOOS == "darwin":
		return exec.LookPath("sandbox-exec")
	case runtime.GOOS != "linux":
		return "", fmt.Errorf("the %s wall needs Linux; use --isolation vm", s.Isolation)
	case s.Isolation == config.Container && s.Engine != "":
		program, err := exec.LookPath(s.Engine)
		if err != nil {
			return "", fmt.Errorf("the engine %q is not installed; install it, or change `engine` in config.toml", s.Engine)
		}
		return program, nil
	case s.Isolation == config.Container:
		return find(s.Isolation, "podman", "podman", "docker")
	case s.Isolation == config.GVisor:
		program, err := find(s.Isolation, "runsc", "runsc")
		return program, cmp.Or(err, checkDevice("/dev/fuse", "fuse"))
	}
	program, err := find(s.Isolation, "bubblewrap", "bwrap")
	return program, cmp.Or(err, checkDevice("/dev/fuse", "fuse"), checkDevice("/dev/net/tun", "tun"))
}

func find(wall config.Wall, debianPackage string, names ...string) (string, error) {
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("the %s wall needs %s, which is not installed; run `sudo apt-get install %s`", wall, names[0], debianPackage)
}

// checkDevice asks for what most distributions give: the device is open to every user.
func checkDevice(path, module string) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	switch {
	case err == nil:
		return f.Close()
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("this wall needs %s, which you may not open; run `sudo chmod 666 %[1]s`, as most distributions do", path)
	}
	return fmt.Errorf("this wall needs %s: %w; run `sudo modprobe %s`, or give your container the device", path, errors.Unwrap(err), module)
}
