package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/socket"
	"github.com/jetable/jetable/internal/wire"
)

// A sandbox's folder holds these. The sandbox is
// running for exactly as long as the lock is held.
const (
	lockFile   = "lock"
	recordFile = "sandbox.json"
	socketFile = "socket"
	machineDir = "machine"
	workDir    = "work"
)

const recordVersion = 1

// A Record is what other processes can read of a sandbox.
type Record struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Project string `json:"project,omitempty"`
	Image   string `json:"image,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// Workdir is where commands start in the guest.
	Workdir string    `json:"workdir,omitempty"`
	Receipt string    `json:"receipt,omitempty"`
	Started time.Time `json:"started"`
	// Shared are the host's folders that the guest sees.
	Shared []string `json:"shared,omitempty"`
	// Ports are those that were published at the start.
	Ports    []gateway.Publish `json:"ports,omitempty"`
	Networks []string          `json:"networks,omitempty"`
	// Supervisor and Machine are process ids.
	Supervisor int `json:"supervisor_pid"`
	Machine    int `json:"machine_pid"`

	Keep bool `json:"keep,omitempty"`
	// Detached says that it outlives its starter, and Stay that it outlives its command too.
	Detached bool `json:"detached,omitempty"`
	Stay     bool `json:"stay,omitempty"`
	// Command is the start of its command line while that runs, if it is kept or detached. Status is how that ended.
	Command  string         `json:"command,omitempty"`
	Terminal *wire.Terminal `json:"terminal,omitempty"`
	Status   int            `json:"status,omitempty"`
	// Stopped and Ending are set when a kept sandbox stops, unless it is killed.
	Stopped time.Time `json:"stopped,omitzero"`
	Ending  *Ending   `json:"ending,omitempty"`
}

func (s Spec) record() Record {
	r := Record{Version: recordVersion, Name: s.Name, Project: s.Project, Image: s.Image, Agent: s.Agent, Keep: s.Keep, Networks: s.Networks}
	if len(s.Folders) > 0 {
		r.Workdir = filepath.Join(s.Folders[0].Guest, s.Subfolder)
	}
	for _, f := range s.Folders {
		r.Shared = append(r.Shared, f.Host)
	}
	return r
}

// ReadRecord returns the record of the named sandbox.
func ReadRecord(d dirs.Dirs, name string) (Record, error) {
	return disk.ReadJSON[Record](filepath.Join(d.Sandboxes(), name, recordFile), recordVersion)
}

// A folder is a sandbox's folder, locked.
type folder struct {
	path string
	lock *os.File
}

func lockFolder(path string) (*folder, error) {
	lock, err := disk.TryLock(filepath.Join(path, lockFile))
	if err != nil {
		return nil, err
	}
	if disk.StillNamed(lock) != nil {
		_ = lock.Close()
		return nil, disk.ErrLocked // its last holder removed it meanwhile
	}
	return &folder{path: path, lock: lock}, nil
}

// awaitFolder is lockFolder for a folder that a sweep or a listing may hold for a moment.
func awaitFolder(path string) (f *folder, err error) {
	for range 30 {
		if f, err = lockFolder(path); !errors.Is(err, disk.ErrLocked) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return f, err
}

// claim returns an empty folder for a new sandbox.
func claim(d dirs.Dirs, name string) (*folder, error) {
	f, err := awaitFolder(filepath.Join(d.Sandboxes(), name))
	switch {
	case errors.Is(err, disk.ErrLocked):
		return nil, fmt.Errorf("a sandbox named %s is running; choose another --name", name)
	case err != nil:
		return nil, err
	case f.isKept():
		f.release()
		return nil, fmt.Errorf("a sandbox named %s is kept; `jetable start %[1]s` starts it and `jetable rm %[1]s` removes it, or choose another name", name)
	}
	f.empty()
	return f, nil
}

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

// release leaves the folder for its next holder.
func (f *folder) release() {
	_ = os.Remove(f.file(socketFile))
	_ = f.lock.Close()
}

func (f *folder) empty() {
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		if entry.Name() != lockFile {
			_ = disk.RemoveAll(filepath.Join(f.path, entry.Name()))
		}
	}
}

func (f *folder) remove() {
	f.empty()
	_ = os.Remove(f.lock.Name())
	_ = os.Remove(f.path)
	_ = f.lock.Close()
}

// Sweep removes what killed supervisors have left.
func Sweep(d dirs.Dirs) {
	entries, _ := os.ReadDir(d.Sandboxes())
	for _, entry := range entries {
		path := filepath.Join(d.Sandboxes(), entry.Name())
		if (&folder{path: path}).isKept() {
			continue
		}
		if f, err := lockFolder(path); err == nil && f.isKept() {
			f.release()
		} else if err == nil {
			f.remove()
		}
	}
}

func (f *folder) listen() (*net.UnixListener, error) { return socket.Listen(f.file(socketFile)) }

// Dial connects to the named sandbox's supervisor.
func Dial(d dirs.Dirs, name string) (*net.UnixConn, error) {
	return socket.Dial(filepath.Join(d.Sandboxes(), name, socketFile))
}
