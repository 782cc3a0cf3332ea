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
func (in *instance) lockExclusive() error {
	in.spec.Folders = slices.Clone(in.spec.Folders)
	for i, folder := range in.spec.Folders {
		if !slices.Contains(in.spec.Exclusive, folder.Host) {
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
		in.exclusive, in.spec.Folders[i].Host = append(in.exclusive, lock), path
	}
	return nil
}
