// Package doctor checks what a start needs, by the calls that a start makes. It says "ok" only of what it has seen work.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/guestbin"
)

// A Check says what it found.
type Check struct {
	Name string
	Run  func(context.Context) Finding
}

// A Verdict opens a finding's line.
type Verdict string

// The verdicts. Only Broken keeps sandboxes from starting.
const (
	Works    Verdict = "ok"
	Untried  Verdict = "--"
	Degraded Verdict = "warn"
	Broken   Verdict = "FAIL"
)

// A Finding names its remedy, if it needs one.
type Finding struct {
	Verdict Verdict
	Detail  string
}

// Judge is the finding of something that works as detail says, unless it has a fault.
func Judge(detail string, fault error) Finding {
	if fault != nil {
		return Finding{Broken, fault.Error()}
	}
	return Finding{Works, detail}
}

// Checks returns every check, in the order that a start meets them.
func Checks(d dirs.Dirs) []Check {
	h := &host{dirs: d}
	return append([]Check{
		{"settings", h.settings}, {"folders", h.folders}, {"QEMU", h.qemu}, {"confinement", h.confinement},
		{"guest program", h.guest}, {"image", h.image}, {"machine", h.machine}, {"restore", h.restore}, {"speed", h.speed},
	}, h.walls()...)
}

// host has what earlier checks have found, for the later ones.
type host struct {
	dirs dirs.Dirs
	// ran says that QEMU has run a small guest, and unrestored why that did not come back.
	ran        bool
	unrestored error
	hasGuest   bool
	built      *image.Image
	// started says that a real machine has answered, and restored that it came from its template.
	started, restored bool
}

func (h *host) settings(context.Context) Finding {
	s, err := settings.LoadUser(h.dirs)
	if s.User == nil {
		return Judge("the defaults", err)
	}
	return Judge(s.User.Path, err)
}

func (h *host) folders(context.Context) Finding { return Judge(h.space()) }

func (h *host) space() (string, error) {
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

func (h *host) guest(context.Context) Finding {
	if h.hasGuest = guestbin.Exists(h.dirs.Data, runtime.GOARCH); h.hasGuest {
		return Finding{Works, "present"}
	}
	return untried("will be built on first use", guestbin.Check(h.dirs.Data, runtime.GOARCH))
}

func untried(detail string, fault error) Finding {
	if fault != nil {
		return Judge("", fault)
	}
	return Finding{Untried, detail}
}

func (h *host) defaultImage() (image.Image, error) {
	return image.Store{Dir: h.dirs.Images()}.Get(image.DefaultName)
}

func (h *host) image(context.Context) Finding {
	built, err := h.defaultImage()
	if errors.Is(err, image.ErrNotFound) {
		return untried("will be built on first use", errors.Join(image.CheckBuildTools()...))
	}
	if err != nil {
		return Judge("", fmt.Errorf("%w; run `jetable image build`", err))
	}
	for _, path := range append(built.Disks(), built.Kernel()) {
		if err := unix.Access(path, unix.R_OK); err != nil {
			return Judge("", fmt.Errorf("cannot read %s; run `jetable image build`", path))
		}
	}
	h.built = &built
	return Finding{Works, "built on " + built.Created.Format("2006-01-02")}
}
