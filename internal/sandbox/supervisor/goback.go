package supervisor

import (
	"errors"
	"path/filepath"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/disk"
)

// A snapshotCopy is a snapshot whose machine is ready to take the place of the sandbox's.
type snapshotCopy struct {
	tag string
	moment
	machine *disk.WorkDir
	// force has its files overwrite the user's edits.
	force bool
}

// withCopy calls use with a copy of a snapshot. Making it changes nothing.
func (f *folder) withCopy(spec Spec, tag string, use func(snapshotCopy) error) error {
	m, err := f.readSnapshot(tag)
	if err != nil {
		return err
	}
	work, err := disk.NewWorkDir(f.file(workDir))
	if err != nil {
		return err
	}
	defer work.Close()
	if err := copyMachine(spec, filepath.Join(f.snapshotPath(tag), machineDir), work.Path); err != nil {
		return err
	}
	return use(snapshotCopy{tag: tag, moment: m, machine: work})
}

// goBack makes a sandbox that is not running what it was at a snapshot.
// If it is cut short, the stored state says so, and calling it again completes it.
func (f *folder) goBack(spec Spec, s *state, to snapshotCopy) (result restore.Result, err error) {
	s.Restoring = to.tag
	if err := f.storeState(*s); err != nil {
		return result, err
	}
	if err := f.discard(f.file(machineDir)); err != nil {
		return result, err
	}
	if err := to.machine.Commit(f.file(machineDir)); err != nil {
		return result, err
	}
	if s.Receipt != "" {
		if result, err = f.takeFilesBack(filepath.Join(spec.Dirs.Receipts(), s.Receipt), to); err != nil {
			return result, err
		}
	}
	s.Command, s.Restoring = to.Command, ""
	return result, f.storeState(*s)
}

// takeFilesBack makes the shared folders and the held writes what they were at a snapshot.
func (f *folder) takeFilesBack(receiptDir string, to snapshotCopy) (result restore.Result, err error) {
	r, err := receipt.Open(receiptDir)
	if errors.Is(err, receipt.ErrNotFound) {
		return result, nil
	} else if err == nil {
		result, err = restore.Rewind(r, to.Mark, restore.Options{Machine: true, Force: to.force})
	}
	if err != nil {
		result.Failed = append(result.Failed, restore.Problem{Path: ".", Reason: err.Error()})
	}
	if to.Version == 1 {
		return result, held.Copy(f.snapshotPath(to.tag), receiptDir)
	}
	return result, nil
}
