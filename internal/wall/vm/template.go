package vm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/wall/guestbin"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// A template is a machine that was booted, prepared and saved: its memory, its
// devices' state and what it wrote to its disk. Templates are a cache, and any
// can be removed at any time. Those that are least recently used go first.
const (
	maxTemplates   = 16
	templateExpiry = 30 * 24 * time.Hour
)

// WithTemplate returns the plan with a template to restore, which it saves if
// there is none yet. Where one cannot be saved, the plan boots.
func (p Plan) WithTemplate(ctx context.Context) (Plan, error) {
	err := orEmulate(&p, func() (err error) {
		p.Template, err = p.ensureTemplate(ctx)
		return err
	})
	return p, err
}

func templatePath(root, key string) string { return filepath.Join(root, "saved", key) }

func (p Plan) ensureTemplate(ctx context.Context) (string, error) {
	key, err := p.key()
	if err != nil {
		return "", err
	}
	dir := templatePath(p.Dirs.Templates(), key)
	settled := func() (string, bool) {
		if os.Chtimes(dir, time.Time{}, time.Now()) == nil {
			return dir, true
		}
		if hasFailed(dir) {
			progress.Say("each start boots, since a booted machine could not be restored here (" + failureOf(dir) + " says how); `jetable doctor` tries it again")
			return "", true
		}
		return "", false
	}
	if dir, ok := settled(); ok {
		return dir, nil
	}
	lock, err := disk.Lock(ctx, filepath.Join(p.Dirs.Templates(), "locks", key), nil)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if dir, ok := settled(); ok {
		return dir, nil
	}

	if _, why := Accelerator(p.Dirs, p.Image.Arch); p.Accel == qemu.TCG && why != "" && p.fallback() == "" { // which each start says
		progress.Say("machines are emulated, and slower than this computer: " + why + "; --isolation gvisor is a strong wall that needs a machine only to install things")
	}
	PruneTemplates(p.Dirs.Templates())
	step := progress.Begin("booting the image once, so that later starts are quick")
	err = step.End(p.saveTemplate(ctx, dir))
	if errors.Is(err, errUnsaved) {
		progress.Say(err.Error() + "\nEach start will boot instead.")
		return "", noteFailure(dir, err)
	}
	return dir, err
}

// key changes with everything that a saved machine depends on.
func (p Plan) key() (string, error) {
	monitor, err := p.monitor()
	if err != nil {
		return "", err
	}
	guest, err := guestbin.Fingerprint(p.Guest)
	if err != nil {
		return "", err
	}
	authority, err := ca.LoadOrCreate(p.Dirs.CA())
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, p.Image.ID, p.Image.Created.UnixNano(), p.hardware().Fingerprint(), p.Disk, p.UID, p.GID)
	fmt.Fprintln(sum, monitor, guest)
	fmt.Fprintln(sum, string(authority.PEM()), authority.HostRootsFingerprint())
	return fmt.Sprintf("%s-%x", p.Image.ID, sum.Sum(nil)[:10]), nil
}

var errUnsaved = errors.New("cannot save the booted machine")

func (p Plan) saveTemplate(ctx context.Context, dir string) error {
	work, err := disk.NewWorkDir(filepath.Join(p.Dirs.Templates(), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	m, err := Boot(ctx, p, work.Path, func(c *qemu.Config) { c.RAM = filepath.Join(work.Path, ramFile) })
	if err != nil {
		return err
	}
	if err := m.save(filepath.Join(work.Path, stateFile)); err != nil {
		return m.Fail(fmt.Errorf("%w: %w", errUnsaved, err))
	}
	m.end()
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	return work.Commit(dir)
}

func (m *Machine) save(path string) error {
	state, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer state.Close()
	// The guest must have read whole segments, or it would take the next host's first bytes for the rest of one.
	defer m.Guest.Hold()()
	time.Sleep(200 * time.Millisecond) // and the less it has left to do, the less each restore repeats
	if err := m.Pause(); err != nil {
		return err
	}
	return m.Save(state)
}

// discardTemplate removes a template. Machines that run from it have its files open, and go on.
func discardTemplate(dir string) {
	if work, err := disk.NewWorkDir(filepath.Join(dir, "..", "..", "work")); err == nil {
		_ = os.Rename(dir, filepath.Join(work.Path, "old"))
		work.Close()
	}
}

// PruneTemplates removes the templates in root that are old, or too many.
func PruneTemplates(root string) {
	var saved []os.FileInfo
	entries, _ := os.ReadDir(filepath.Join(root, "saved"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			saved = append(saved, info)
		}
	}
	slices.SortFunc(saved, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range saved {
		if i >= maxTemplates || time.Since(info.ModTime()) > templateExpiry {
			discardTemplate(filepath.Join(root, "saved", info.Name()))
		}
	}
}
