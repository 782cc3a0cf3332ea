package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jetable/jetable/internal/host/disk"
)

// lockExclusive takes each folder that only one sandbox may have, until this
// process ends. Where another has it, this one gets FOLDER-2, or FOLDER-3.
func (s *supervisor) lockExclusive() error {
	s.spec.Folders = slices.Clone(s.spec.Folders)
	for i, folder := range s.spec.Folders {
		if !slices.Contains(s.spec.Exclusive, folder.Host) {
			continue
		}
		path := folder.Host
		lock, err := disk.TryLock(path + ".lock")
		for n := 2; errors.Is(err, disk.ErrLocked); n++ {
			path = fmt.Sprintf("%s-%d", folder.Host, n)
			lock, err = disk.TryLock(path + ".lock")
		}
		if err == nil {
			err = os.MkdirAll(path, 0o700)
		}
		if err != nil {
			return err
		}
		s.exclusive, s.spec.Folders[i].Host = append(s.exclusive, lock), path
	}
	return nil
}
