package vm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/internal/wire/qcow2"
)

// The files of a machine's folder, and of a template's.
const (
	overlayFile   = "disk"
	initramfsFile = "initramfs"
	ramFile       = "ram"
	stateFile     = "state"
	// templateLayerFile is a throwaway machine's link to its template's overlay.
	templateLayerFile = "template"
)

// A Machine is a guest that is prepared, and waits for wire.Setup.
type Machine struct {
	*qemu.Machine
	Guest *wire.Client
	// Overlays are the disk's layers above the image's. The last takes the writes.
	Overlays []string
	// Resumed says that Open loaded saved memory.
	Resumed bool

	plan   Plan
	config qemu.Config
	past   *past
	// origin is what its memory began as, which after a boot is nothing.
	origin *origin
	// mishap says what went wrong on the way, and was got round.
	mishap string
}

func (m *Machine) top() string { return m.config.Disks[len(m.config.Disks)-1] }

// dir is the folder of the machine's own files.
func (m *Machine) dir() string { return filepath.Dir(m.top()) }

// Notice is what the user should hear of this start, if anything.
func (m *Machine) Notice() string {
	return strings.Join(slices.DeleteFunc([]string{m.mishap, m.plan.fallback()}, func(s string) bool { return s == "" }), "\n")
}

// Start starts a machine whose own files go in dir. For oftenCopied, see driver.Plan.
func Start(ctx context.Context, plan Plan, dir string, oftenCopied bool) (*Machine, error) {
	top := filepath.Join(dir, overlayFile)
	return restoreOrBoot(ctx, plan, func() (*Machine, error) {
		config := plan.hardware(templateLayer(plan.Template, dir), top)
		return load(ctx, plan, plan.Template, config, oftenCopied, func(m *Machine) error { return m.run(ctx, restoreHeadStart) })
	}, func(plan Plan) (*Machine, error) {
		if oftenCopied {
			return bootWithOwnRAM(ctx, plan, dir, plan.hardware(top))
		}
		return Boot(ctx, plan, dir, nil)
	})
}

// templateLayer returns a path to the template's overlay for the machine in dir, which needs it for a commit or a copy.
// That is a link of its own, since the template can be dropped at any time. On another file system a copy would slow the start.
func templateLayer(template, dir string) string {
	layer, own := filepath.Join(template, overlayFile), filepath.Join(dir, templateLayerFile)
	if _ = os.Remove(own); os.Link(layer, own) != nil {
		return layer
	}
	return own
}

var errDamaged = errors.New("the saved memory is damaged")

// launch starts QEMU, and has ready bring the machine to where it is wanted. If that fails, the machine ends.
func launch(plan Plan, config qemu.Config, ready func(*Machine) error) (*Machine, error) {
	if overlay := config.Disks[len(config.Disks)-1]; !config.Durable { // a disk that is not kept starts empty
		_ = os.Remove(overlay)
		if err := qcow2.Create(overlay, plan.Disk); err != nil {
			return nil, err
		}
	}
	process, err := startQEMU(config)
	if err != nil {
		return nil, err
	}
	m := &Machine{Machine: process, Overlays: config.Disks[plan.Image.Layers:], plan: plan, config: config, past: &past{}, origin: &origin{}}
	if m.Guest, err = wire.Connect(process.Control); err != nil {
		err = errEnded
	} else if err = ready(m); err == nil {
		return m, nil
	}
	defer m.past.close()
	if err = m.Fail(err); qemu.LacksPMUOption(err) && !config.NoPMUOption {
		config.NoPMUOption = true
		return launch(plan, config, ready)
	}
	return nil, err
}

// end returns when QEMU has let go of the machine's files.
func (m *Machine) end() {
	m.Kill()
	<-m.Done()
}
