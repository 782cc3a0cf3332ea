package supervisor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/driver"
)

// unloadedPrefix begins the tag of a snapshot whose memory did not load.
const unloadedPrefix = "saved-memory-"

// bootInstead starts a machine whose saved memory does not load. Another monitor
// may yet load it, so it is first kept as a snapshot, with the disk that it goes with.
func (in *instance) bootInstead(cause error) (*driver.Running, error) {
	persister, err := wall.Persister(in.spec.Machine)
	if err != nil {
		return nil, err
	}
	dir := in.folder.file(machineDir)
	all, _ := in.folder.snapshots()
	var tag string
	if i := slices.IndexFunc(all, func(s Snapshot) bool {
		return persister.SameMemory(dir, filepath.Join(in.folder.snapshotPath(s.Tag), machineDir))
	}); i >= 0 {
		tag = all[i].Tag
	} else {
		tag = unloadedPrefix + strconv.Itoa(slices.Max(append(numbered(all, unloadedPrefix), 0))+1)
		in.mu.Lock()
		take := in.folder.captureStopped(in.spec, in.state, in.share)
		in.mu.Unlock()
		if err := in.folder.snapshot(tag, take); err != nil {
			return nil, fmt.Errorf("%w\nnor can it be set aside: %w", cause, err)
		}
	}
	if err := persister.ForgetMemory(dir); err != nil {
		return nil, err
	}
	m, err := in.startWall(in, in.interrupted, dir, true)
	kept := fmt.Sprintf("its processes are kept in the snapshot %[2]s, which `jetable restore %[1]s %[2]s` tries again", in.spec.Name, tag)
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, kept)
	}
	m.Notice = strings.TrimSpace(fmt.Sprintf("the machine has booted from its disk; %s: %v\n%s", kept, cause, m.Notice))
	return m, nil
}
