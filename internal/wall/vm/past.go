package vm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/pages"
)

// pastDir is beside a machine's folder, and has the work folder of its past.
const pastDir = "past"

// A past is what a running machine keeps of its last copy, so that the next stores only what has changed.
// Its folder has links of its own, since that copy may be removed at any time.
type past struct {
	ram, disk *pages.Tracker
	// below, once it is set, is a machine's folder with a throwaway machine's image and template.
	below string

	mu     sync.Mutex // for these two, since a machine can be killed at any time
	work   *disk.WorkDir
	closed bool
}

// open makes the past of the machine in dir, unless it has been made.
func (p *past) open(dir string) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errEnded
	} else if p.work != nil {
		return nil
	}
	if p.work, err = disk.NewWorkDir(filepath.Join(filepath.Dir(dir), pastDir)); err == nil {
		p.ram, p.disk = pages.NewTracker(filepath.Join(p.work.Path, ramFile)), pages.NewTracker(filepath.Join(p.work.Path, overlayFile))
	}
	return err
}

func (p *past) unstage() {
	p.ram.Unstage()
	p.disk.Unstage()
}

func (p *past) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && p.work != nil {
		p.work.Close()
	}
	p.closed = true
}

// Kill implements driver.Process.
func (m *Machine) Kill() {
	m.Machine.Kill()
	m.past.close()
	m.origin.unpacked.leave()
}

// linkBelow fills dir with all that never changes. A throwaway machine has that from the store, which
// may drop it or be on another file system, so it takes links or copies of its own the first time.
func (m *Machine) linkBelow(dir string) error {
	from, below := m.plan.Image.Dir, slices.Clone(m.config.Disks[:len(m.config.Disks)-1])
	if from == m.dir() {
		return linkAll(from, below, dir)
	}
	if m.past.below == "" {
		own := filepath.Join(m.past.work.Path, "below")
		if err := errors.Join(os.RemoveAll(own), linkAll(from, below, own)); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("its image or template has been removed, and only a sandbox started with --keep has its own: %w", err)
		} else if err != nil {
			return errors.Join(err, os.RemoveAll(own))
		}
		m.past.below = own
	}
	copy(below, layers(m.past.below))
	return linkAll(m.past.below, below, dir)
}
