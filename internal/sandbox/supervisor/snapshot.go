package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
)

// A snapshot is a folder that appears whole, by a rename, and never changes:
//
//	snapshots/TAG/snapshot.json
//	snapshots/TAG/machine/   a machine's folder
//
// The shared folders and the held writes are not copied. Their journals can take them back to a mark.
// A snapshot of version 1 has a copy of the held writes too, in held/.
const (
	snapshotsDir    = "snapshots"
	snapshotFile    = "snapshot.json"
	snapshotVersion = 2
)

// A Snapshot is a sandbox at one instant.
type Snapshot struct {
	Tag   string    `json:"tag"`
	Taken time.Time `json:"taken"`
	// Memory is false for a snapshot of a sandbox that was shut down.
	Memory bool `json:"memory"`
}

// A moment is what is noted of a sandbox, beside the copies of its files.
type moment struct {
	Version int `json:"version"`
	Snapshot
	Mark journal.Mark `json:"mark,omitempty"`
	// Marks, by shared folder, stand for Mark in version 1.
	Marks   map[string]journal.Mark `json:"marks,omitempty"`
	Command *command                `json:"command,omitempty"`
}

// A capture copies a sandbox at one instant: its machine to one folder and, unless holder is empty, its held writes into that.
type capture func(machine, holder string) (moment, error)

func (f *folder) snapshotPath(tag string) string { return filepath.Join(f.path, snapshotsDir, tag) }

func (f *folder) readSnapshot(tag string) (moment, error) {
	m, err := disk.ReadJSON[moment](filepath.Join(f.snapshotPath(tag), snapshotFile), snapshotVersion)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s has no snapshot %.80q; `jetable snapshot %[1]s` lists them", filepath.Base(f.path), tag)
	}
	if m.Version == 1 && len(m.Marks) == 0 {
		m.Mark = journal.Mark(m.Taken.UnixNano())
	}
	for _, mark := range m.Marks {
		m.Mark = max(m.Mark, mark)
	}
	return m, err
}

// Snapshots returns a sandbox's snapshots, oldest first.
func Snapshots(d dirs.Dirs, name string) ([]Snapshot, error) {
	return (&folder{path: filepath.Join(d.Sandboxes(), name)}).snapshots()
}

func (f *folder) snapshots() ([]Snapshot, error) {
	return f.snapshotsThat(func(tag string) bool { return !isTurnTag(tag) })
}

func (f *folder) snapshotsThat(pick func(tag string) bool) (all []Snapshot, err error) {
	entries, _ := os.ReadDir(f.file(snapshotsDir))
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !pick(e.Name()) }) {
		if m, readErr := f.readSnapshot(entry.Name()); readErr != nil {
			err = errors.Join(err, readErr)
		} else {
			all = append(all, m.Snapshot)
		}
	}
	slices.SortFunc(all, func(a, b Snapshot) int { return a.Taken.Compare(b.Taken) })
	return all, err
}

func (f *folder) snapshot(tag string, take capture) error {
	if _, err := os.Lstat(f.snapshotPath(tag)); err == nil {
		return fmt.Errorf("%s has a snapshot %s; choose another tag, or remove it with `jetable snapshot --rm %[1]s %[2]s`", filepath.Base(f.path), tag)
	}
	work, err := disk.NewWorkDir(f.file(workDir))
	if err != nil {
		return err
	}
	defer work.Close()
	m, err := take(filepath.Join(work.Path, machineDir), "")
	if err == nil {
		m.Version, m.Tag, m.Taken, m.Memory = snapshotVersion, tag, time.Now(), hasMemory(filepath.Join(work.Path, machineDir))
		err = errors.Join(disk.WriteJSON(filepath.Join(work.Path, snapshotFile), m), os.MkdirAll(f.file(snapshotsDir), 0o700))
	}
	if err == nil {
		err = work.Commit(f.snapshotPath(tag))
	}
	if err != nil {
		return fmt.Errorf("cannot take a snapshot: %w", err)
	}
	return disk.Sync(f.file(snapshotsDir))
}

func (f *folder) removeSnapshot(tag string) error {
	if _, err := os.Lstat(f.snapshotPath(tag)); err != nil {
		_, err = f.readSnapshot(tag)
		return err
	}
	return f.discard(f.snapshotPath(tag))
}

// discard takes a folder out of sight in one step, and then deletes it.
func (f *folder) discard(path string) error {
	work, err := disk.NewWorkDir(f.file(workDir))
	if err != nil {
		return err
	}
	defer work.Close()
	if err := os.Rename(path, filepath.Join(work.Path, "old")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// numbered returns, in order, the numbers that follow prefix in the snapshots' tags.
func numbered(all []Snapshot, prefix string) (numbers []int) {
	for _, s := range all {
		if n, err := strconv.Atoi(strings.TrimPrefix(s.Tag, prefix)); err == nil && strings.HasPrefix(s.Tag, prefix) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}
