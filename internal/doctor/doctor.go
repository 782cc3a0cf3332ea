// Package doctor checks what a start needs, by the calls that a start makes.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/confine"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/guestbin"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
)

// A Check returns what it found, or a fault that names its remedy.
type Check struct {
	Name string
	Run  func(context.Context) (string, error)
}

// Checks returns every check, in the order that a start meets them.
func Checks(d dirs.Dirs) []Check {
	h := host{d}
	return append([]Check{
		{"settings", h.settings}, {"folders", h.folders}, {"QEMU", h.qemu},
		{"speed", h.speed}, {"confinement", confinement}, {"guest program", h.guest}, {"image", h.image},
	}, h.walls()...)
}

type host struct{ dirs dirs.Dirs }

func (h host) settings(context.Context) (string, error) {
	s, err := settings.LoadUser(h.dirs)
	if s.User == nil {
		return "the defaults", err
	}
	return s.User.Path, err
}

func (h host) folders(context.Context) (string, error) {
	for _, dir := range []string{h.dirs.Data, h.dirs.State} {
		if err := errors.Join(os.MkdirAll(dir, 0o700), unix.Access(dir, unix.W_OK)); err != nil {
			return "", fmt.Errorf("cannot write to %s; run `sudo chown -R $USER %s`, or set JETABLE_HOME", dir, printable.Word(dir))
		}
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(h.dirs.Data, &disk); err != nil {
		return "", err
	}
	free, need := disk.Bavail*uint64(disk.Bsize)>>30, uint64(1)
	if _, err := h.defaultImage(); err != nil {
		need = 3
	}
	if free < need {
		return "", fmt.Errorf("%s needs %d GiB free; run `jetable gc`, or set JETABLE_HOME to a folder on a larger disk", h.dirs.Data, need)
	}
	return fmt.Sprintf("%d GiB free in %s", free, h.dirs.Data), nil
}

func (h host) qemu(ctx context.Context) (string, error) {
	program, err := qemu.Program(runtime.GOARCH)
	if err != nil {
		return "", err
	}
	output, err := exec.CommandContext(ctx, program, "--version").Output()
	version := regexp.MustCompile(`version ((\d+)\.\d+)`).FindSubmatch(output)
	if err != nil || version == nil {
		return "", fmt.Errorf("%s does not run; install it again, as with `sudo apt-get install --reinstall qemu-system-x86`", program)
	}
	if major, _ := strconv.Atoi(string(version[2])); major < 7 {
		return "", fmt.Errorf("QEMU %s is too old; install version 7 or later, which Debian 12 and Ubuntu 24.04 have", version[1])
	}
	return fmt.Sprintf("version %s", version[1]), nil
}

func (h host) speed(context.Context) (string, error) {
	accel, why := vm.Accelerator(h.dirs, runtime.GOARCH)
	if accel == qemu.TCG {
		return "jetable emulates, which works but is slow: " + why + ". KVM or a Mac's hypervisor is faster, and so is --isolation gvisor, which needs neither", nil
	}
	return "hardware virtualisation (" + string(accel) + ")", nil
}

func confinement(context.Context) (string, error) {
	if confine.Available() {
		return "Landlock limits QEMU and the share to their own files", nil
	}
	return "no Landlock, so QEMU is not limited to its own files; Linux 5.19 and later have it", nil
}

func (h host) guest(context.Context) (string, error) {
	return "present, or built on first use", guestbin.Check(h.dirs.Data, runtime.GOARCH)
}

func (h host) defaultImage() (image.Image, error) {
	return image.Store{Dir: h.dirs.Images()}.Get(image.DefaultName)
}

func (h host) image(context.Context) (string, error) {
	built, err := h.defaultImage()
	if errors.Is(err, image.ErrNotFound) {
		return "will be built on first use", errors.Join(image.CheckBuildTools()...)
	}
	if err != nil {
		return "", fmt.Errorf("%w; run `jetable image build`", err)
	}
	for _, path := range append(built.Disks(), built.Kernel()) {
		if err := unix.Access(path, unix.R_OK); err != nil {
			return "", fmt.Errorf("cannot read %s; run `jetable image build`", path)
		}
	}
	return "built on " + built.Created.Format("2006-01-02"), nil
}
