package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/bridge"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wire"
)

// A kept sandbox's folder has these too. It is kept for exactly as long as it
// has the spec, which is written last and removed first.
const (
	specFile    = "spec.json"
	stateFile   = "state.json"
	keptVersion = 1
)

type storedSpec struct {
	Version int  `json:"version"`
	Spec    Spec `json:"spec"`
}

// state is what a sandbox has come to since its Spec.
type state struct {
	Version   int    `json:"version"`
	Receipt   string `json:"receipt,omitempty"`
	MachineID string `json:"machine_id,omitempty"`
	// Gateway and Published are nil until the sandbox has run.
	Gateway   *gateway.State    `json:"gateway,omitempty"`
	Published []gateway.Publish `json:"published"`
	// Command is the sandbox's command, until it ends by itself.
	Command *command `json:"command,omitempty"`
	// Stay keeps a detached sandbox up without its command.
	Stay bool `json:"stay,omitempty"`
	// Restoring names the snapshot that the sandbox is part of the way back to.
	Restoring string `json:"restoring,omitempty"`
}

// A command is a sandbox's own, as one supervisor leaves it to the next.
type command struct {
	Exec wire.Exec `json:"exec"`
	// Unattended says that it ran detached, so that it can be run again.
	Unattended bool `json:"unattended,omitempty"`
	// Turn is its turn, if it is one.
	Turn int `json:"turn,omitempty"`
	// Screen redraws its terminal.
	Screen []byte `json:"screen,omitempty"`
}

func (r *Record) describe(s state) {
	r.Receipt, r.Stay, r.Command, r.Terminal = s.Receipt, s.Stay, "", nil
	if s.Command != nil {
		r.Command, r.Terminal = fmt.Sprintf("%.200s", strings.Join(s.Command.Exec.Args, " ")), s.Command.Exec.Terminal
	}
}

func (f *folder) isKept() bool {
	_, err := os.Lstat(f.file(specFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// keep makes the folder outlast its holder, and a power cut.
func (f *folder) keep(spec Spec) error {
	spec = spec.withoutSecrets().apart()
	spec.Keep, spec.Again = true, true
	return errors.Join(disk.WriteDurably(f.file(specFile), storedSpec{keptVersion, spec}), disk.Sync(filepath.Dir(f.path)))
}

func (s Spec) withoutSecrets() Spec {
	s.Lease, s.Secrets, s.Bridges = nil, slices.Clone(s.Secrets), slices.Clone(s.Bridges)
	for i := range s.Secrets {
		s.Secrets[i].Value = ""
	}
	for i, server := range s.Bridges {
		s.Bridges[i] = bridge.Server{Name: server.Name}
	}
	return s
}

func (f *folder) store(r Record, s state) error {
	if !r.Keep {
		return disk.WriteJSON(f.file(recordFile), r)
	}
	return errors.Join(f.storeState(s), disk.WriteDurably(f.file(recordFile), r))
}

func (f *folder) storeState(s state) error {
	s.Version = keptVersion
	return disk.WriteDurably(f.file(stateFile), s)
}

// settledState reads the state, after completing a restore that was cut short.
func (f *folder) settledState(spec Spec) (state, error) {
	s, err := disk.ReadJSON[state](f.file(stateFile), keptVersion)
	if err == nil && s.Restoring != "" {
		err = f.withCopy(spec, s.Restoring, func(c snapshotCopy) error {
			_, err := f.goBack(spec, &s, c)
			return err
		})
	}
	return s, err
}

// ReadSpec returns the Spec that starts a kept sandbox again. It lacks the secrets' values, and has only the bridges' names.
func ReadSpec(d dirs.Dirs, name string) (Spec, error) {
	stored, err := disk.ReadJSON[storedSpec](filepath.Join(d.Sandboxes(), name, specFile), keptVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return Spec{}, Unknown(name)
	}
	stored.Spec.Name, stored.Spec.Dirs, stored.Spec.Machine.Dirs = name, d, d
	return stored.Spec, err
}

// checkFolders refuses a shared folder that is gone, or has become a link: a
// guest that had the folder above it could have aimed that anywhere.
func (s Spec) checkFolders() error {
	for _, shared := range s.Folders {
		if shared.Plain {
			if err := os.MkdirAll(shared.Host, 0o700); err != nil {
				return err
			}
		} else if real, err := filepath.EvalSymlinks(shared.Host); err != nil || real != shared.Host {
			return fmt.Errorf("its shared folder %s is gone, or is now a link; put a folder there again", shared.Host)
		}
	}
	return nil
}

// Unknown is the error for a name that no sandbox has.
func Unknown(name string) error {
	return fmt.Errorf("no sandbox is named %.80q; `jetable ls` lists them", name)
}

// ErrBusy means that another process has a sandbox's folder.
var ErrBusy = errors.New("is running, or another jetable is working on it")

// reopen returns the folder of a kept sandbox that is not running.
func reopen(d dirs.Dirs, name string) (*folder, error) {
	f, err := awaitFolder(filepath.Join(d.Sandboxes(), name))
	switch {
	case errors.Is(err, disk.ErrLocked):
		return nil, fmt.Errorf("%s %w", name, ErrBusy)
	case err != nil:
		return nil, err
	case !f.isKept():
		f.remove()
		return nil, Unknown(name)
	}
	_ = os.Remove(f.file(socketFile))
	disk.SweepWorkDirs(f.file(workDir))
	return f, nil
}

// Remove deletes a sandbox that is not running, with its disk and snapshots. Its receipt stays.
func Remove(d dirs.Dirs, name string) error {
	f, err := reopen(d, name)
	if err != nil {
		return err
	}
	if err := os.Remove(f.file(specFile)); err != nil {
		f.release()
		return err
	}
	f.remove()
	return nil
}

// IsKept reports whether a sandbox has a disk to start again from.
func IsKept(d dirs.Dirs, name string) bool {
	return (&folder{path: filepath.Join(d.Sandboxes(), name)}).isKept()
}

// IsSaved reports whether a stopped sandbox will resume with its processes.
func IsSaved(d dirs.Dirs, name string) bool {
	return hasMemory(filepath.Join(d.Sandboxes(), name, machineDir))
}

// InUse reports whether a process holds the sandbox's folder.
func InUse(d dirs.Dirs, name string) bool {
	return disk.Locked(filepath.Join(d.Sandboxes(), name, lockFile))
}
