package supervisor

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/disk"
)

// A snapshotCopy is a snapshot whose machine is ready to take the place of the sandbox's.
type snapshotCopy struct {
	tag string
	moment
	machine *disk.WorkDir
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
	return use(snapshotCopy{tag, m, work})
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
		dir := filepath.Join(spec.Dirs.Receipts(), s.Receipt)
		if err := held.Copy(f.snapshotPath(to.tag), dir); err != nil {
			return result, err
		}
		for _, shared := range slices.Sorted(maps.Keys(to.Marks)) {
			rollBack(&result, dir, shared, shared == spec.Folders[0].Host, to.Marks[shared])
		}
	}
	s.Command, s.Restoring = to.Command, ""
	return result, f.storeState(*s)
}

// rollBack takes one shared folder back to a mark, and adds the outcome to all.
func rollBack(all *restore.Result, receiptDir, shared string, isProject bool, mark journal.Mark) {
	dir := journal.Dir(receiptDir, shared)
	var result restore.Result
	j, err := journal.Open(dir, shared)
	if err == nil {
		result, err = restore.Rollback(j, dir, mark)
		err = errors.Join(err, j.Close())
	}
	if err != nil {
		result.Failed = append(result.Failed, restore.Problem{Path: ".", Reason: err.Error()})
	}
	if !isProject {
		for _, problems := range [][]restore.Problem{result.Kept, result.Failed} {
			for i := range problems {
				problems[i].Path = filepath.Join(shared, problems[i].Path)
			}
		}
	}
	all.Done, all.Kept, all.Failed = append(all.Done, result.Done...), append(all.Kept, result.Kept...), append(all.Failed, result.Failed...)
}
