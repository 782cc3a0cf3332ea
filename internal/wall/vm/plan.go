// Package vm turns an image into a running, prepared machine: by restoring a
// template where there is one, and by booting where there is not.
package vm

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/guestbin"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// MinMemory is the least that the kernel, systemd and a shell fit in.
const MinMemory = 256 << 20

// A Shape is the machine that the user asked for.
type Shape = driver.Shape

// A Plan is all that Start needs. Its JSON leaves out what a driver.Plan has too.
type Plan struct {
	Shape `json:"-"`
	Dirs  dirs.Dirs  `json:"-"`
	Accel qemu.Accel `json:"accel"`
	// Guest is the path of the guest program.
	Guest string `json:"guest"`
	// PC is set in its place for an imported disk.
	PC *qemu.PC `json:"pc,omitempty"`
	// UID and GID are the guest user's.
	UID int `json:"-"`
	GID int `json:"-"`
	// Template is the folder to restore from, or empty to boot.
	Template string `json:"template,omitempty"`
}

// NewPlan returns a plan that boots. See WithTemplate.
func NewPlan(ctx context.Context, d dirs.Dirs, shape Shape) (Plan, error) {
	const mib = 1 << 20
	shape.Memory, shape.Disk = shape.Memory/mib*mib, shape.Disk/mib*mib
	if err := checkShape(shape); err != nil {
		return Plan{}, err
	}
	if _, err := qemu.Program(shape.Image.Arch); err != nil {
		return Plan{}, err
	}
	accel, _ := Accelerator(d, shape.Image.Arch)
	if shape.Image.Foreign != nil {
		return planForeign(Plan{Shape: shape, Dirs: d, Accel: accel})
	}
	guest, err := guestbin.Find(ctx, d.Data, shape.Image.Arch)
	plan := Plan{Shape: shape, Dirs: d, Accel: accel, Guest: guest, UID: os.Getuid(), GID: os.Getgid()}
	if plan.UID == 0 { // agents refuse to run unattended as root
		plan.UID, plan.GID = 1000, 1000
	}
	return plan, err
}

func checkShape(s Shape) error {
	switch {
	case s.CPUs < 1:
		return errors.New("a machine needs a processor; give --cpus 1 or more")
	case s.Memory < MinMemory:
		return fmt.Errorf("%d MiB of memory is too little to start; give --memory %dM or more", s.Memory>>20, MinMemory>>20)
	case s.Disk < s.Image.Size:
		return fmt.Errorf("the image does not fit on a disk of %d MiB; give --disk %dM or more", s.Disk>>20, (s.Image.Size+1<<20-1)>>20)
	}
	return hostmem.Read().Check(s.Memory, 0)
}

// hardware is the machine that a plan describes, over the given overlays.
func (p Plan) hardware(overlays ...string) qemu.Config {
	return qemu.Config{
		Arch: p.Image.Arch, Accel: p.Accel, CPUs: p.CPUs, Memory: p.Memory, PC: p.PC,
		Kernel: p.Image.Kernel(), Disks: append(p.Image.Disks(), overlays...),
	}
}
