package wall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/distro"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// Program returns the program that makes the wall of these settings, or an
// error with the remedy. It starts nothing, so a wall may yet fail to start.
func Program(s settings.Settings) (string, error) {
	switch {
	case s.Isolation == settings.VM:
		return qemu.Program(runtime.GOARCH)
	case IsSeatbelt(s):
		program, err := exec.LookPath("sandbox-exec")
		return program, cmp.Or(s.CheckNeed(settings.NeedsSupervisor, settings.WallsWith(settings.Boots)), err)
	case runtime.GOOS != "linux":
		return "", fmt.Errorf("the %s wall needs Linux; use --isolation vm", s.Isolation)
	case s.Isolation == settings.Container && s.Engine != "":
		program, err := exec.LookPath(s.Engine)
		if err != nil {
			return "", fmt.Errorf("the engine %q is not installed; install it, or change `engine` in config.toml", s.Engine)
		}
		return program, nil
	case s.Isolation == settings.Container:
		return find(s.Isolation, distro.Podman, "podman", "docker")
	case s.Isolation == settings.GVisor:
		program, err := find(s.Isolation, distro.Runsc, "runsc")
		return program, cmp.Or(err, checkDevice("/dev/fuse", "fuse"))
	}
	program, err := find(s.Isolation, distro.Bubblewrap, "bwrap")
	return program, cmp.Or(err, checkDevice("/dev/fuse", "fuse"), checkDevice("/dev/net/tun", "tun"))
}

func find(wall settings.Wall, needs distro.Package, names ...string) (string, error) {
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("the %s wall needs %s, which is not installed; %s", wall, names[0], needs.Remedy())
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

// Try is Program, and also has the program do the least that shows that it works. It needs no image.
func Try(ctx context.Context, s settings.Settings) (string, error) {
	program, err := Program(s)
	if err != nil || runtime.GOOS != "linux" {
		return program, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var command *exec.Cmd
	var remedy string
	switch s.Isolation {
	case settings.Process:
		command = exec.CommandContext(ctx, program, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", program, "--version")
		remedy = namespaceRemedy("bwrap", program)
	case settings.GVisor:
		command = exec.CommandContext(ctx, program, "--version")
		command.SysProcAttr, remedy = ownNamespaces(), shimRemedy()
	case settings.Container:
		command, remedy = exec.CommandContext(ctx, program, "version"), engineRemedy(program)
	default:
		return program, nil
	}
	if output, err := command.CombinedOutput(); err != nil {
		return program, fmt.Errorf("%s does not work: %s\n%s", program, cmp.Or(strings.TrimSpace(string(output)), err.Error()), remedy)
	}
	return program, nil
}

// IsSeatbelt reports whether the settings ask for the process wall of macOS, which package seatbelt runs.
func IsSeatbelt(s settings.Settings) bool {
	return s.Isolation == settings.Process && runtime.GOOS == "darwin"
}
