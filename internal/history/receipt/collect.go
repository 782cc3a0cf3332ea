package receipt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Retention says which receipts Collect removes.
type Retention struct {
	// MaxAge is how long a receipt stays after its last use.
	MaxAge time.Duration
	// MaxBytes is how much all may take. Above it the oldest go, but none that was used in the last day.
	MaxBytes int64
	// Force also removes receipts with held changes.
	Force bool
	// DryRun removes nothing.
	DryRun bool
	// InUse reports whether a stopped sandbox will write to the receipt again.
	InUse func(*Receipt) bool
}

// DefaultRetention is what `jetable gc` does without flags.
var DefaultRetention = Retention{MaxAge: 30 * 24 * time.Hour, MaxBytes: 10e9}

const (
	day = 24 * time.Hour
	// removing starts the name of a receipt that is half removed.
	removing = ".removing-"
)

// Collected is what Collect did.
type Collected struct {
	Removed []*Receipt
	// Changed are those of them whose undo data or held changes went too.
	Changed []*Receipt
	Bytes   int64
	// Holding are the receipts that were kept, and have held changes.
	Holding []Holding
}

// Holding is a receipt and its held changes.
type Holding struct {
	*Receipt
	Changes []Change
}

// Collect removes the receipts under root that policy no longer keeps, with
// their undo data. It leaves those that run or cannot be read.
func Collect(root string, policy Retention) (Collected, error) {
	all, err := List(root)
	used, sizes, shares, total := map[*Receipt]time.Time{}, map[*Receipt]int64{}, contentShares(all), int64(0)
	for _, r := range all {
		used[r], sizes[r] = r.lastUse(), sizeOf(r.Dir)
		total += sizes[r] + shares[r]
	}
	slices.SortFunc(all, func(a, b *Receipt) int { return used[a].Compare(used[b]) })

	var done Collected
	for _, r := range all {
		if r.Running() {
			continue
		}
		age := time.Since(used[r])
		due := (age >= policy.MaxAge || total > policy.MaxBytes && age >= day) && (policy.InUse == nil || !policy.InUse(r))
		if r.Trial && !due {
			continue
		} else if !r.Trial && (!due || !policy.Force) {
			waiting, heldErr := r.HeldChanges()
			if len(waiting) > 0 {
				done.Holding = append(done.Holding, Holding{r, waiting})
			}
			if err = errors.Join(err, heldErr); !due || heldErr != nil || len(waiting) > 0 {
				continue
			}
		}
		changed, unknown := r.Changed()
		if !policy.DryRun {
			if removeErr := r.remove(); errors.Is(removeErr, disk.ErrLocked) {
				continue
			} else if removeErr != nil {
				err = errors.Join(err, removeErr)
				continue
			}
		}
		done.Removed, done.Bytes, total = append(done.Removed, r), done.Bytes+sizes[r], total-sizes[r]-shares[r]
		if policy.DryRun {
			done.Bytes += shares[r]
		}
		if changed || unknown != nil {
			done.Changed = append(done.Changed, r)
		}
	}
	if !policy.DryRun {
		err = errors.Join(err, sweep(root))
		freed, sweepErr := sweepContent(root, "")
		done.Bytes, err = done.Bytes+freed, errors.Join(err, sweepErr)
	}
	return done, err
}

// CollectDue reports whether a day has passed since it last said so.
func CollectDue(root string) bool {
	stamp := filepath.Join(root, ".collected")
	info, err := os.Stat(stamp)
	if err == nil && time.Since(info.ModTime()) < day {
		return false
	}
	return disk.WriteFile(stamp, nil, 0o600) == nil && err == nil
}

func (r *Receipt) lastUse() (last time.Time) {
	for _, name := range []string{headerFile, eventsFile, editingFile} {
		if info, err := os.Stat(filepath.Join(r.Dir, name)); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

func sizeOf(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := nofollow.Lstat(path); err == nil {
			total += info.DiskSize
		}
		return nil
	})
	return total
}

// Remove deletes the receipt with its undo data and held changes, unless a sandbox or a command is at work on it.
func (r *Receipt) Remove() error {
	if err := r.remove(); err != nil {
		return fmt.Errorf("remove receipt %s: %w", r.ID, err)
	}
	err := sweep(filepath.Dir(r.Dir))
	_, sweepErr := sweepContent(filepath.Dir(r.Dir), r.Content().Dir())
	return errors.Join(err, sweepErr)
}

// remove takes the receipt out of sight in one step, for sweep to delete.
func (r *Receipt) remove() error {
	for _, name := range []string{runningFile, editingFile} {
		lock, err := disk.TryLock(filepath.Join(r.Dir, name))
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	return os.Rename(r.Dir, filepath.Join(filepath.Dir(r.Dir), removing+r.ID))
}

// sweep deletes removed receipts, and what a crash in Create left.
func sweep(root string) (err error) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		_, missing := Open(dir)
		info, statErr := entry.Info()
		abandoned := isID(entry.Name()) && errors.Is(missing, ErrNotFound) && statErr == nil && time.Since(info.ModTime()) > day
		if abandoned || strings.HasPrefix(entry.Name(), removing) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}
