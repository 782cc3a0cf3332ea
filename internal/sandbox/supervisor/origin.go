package supervisor

import (
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/share/lasting"
)

// An Origin says what a new sandbox starts from, where that is not the folders as they are. Its writes are held.
type Origin struct {
	receipt.Descent
	// Cradle names the folder that has its guest-only files' pin, and its machine.
	Cradle string `json:"cradle"`
	// Files, Talk and Own are where its folders, its agent's conversation and its guest-only files come from. Each may be nil.
	Files *receipt.Point `json:"files,omitempty"`
	Talk  *receipt.Point `json:"talk,omitempty"`
	Own   *receipt.Point `json:"own,omitempty"`
	// Warm starts the cradle's machine. Its command goes on if that is Live, and is otherwise ended.
	Warm bool `json:"warm,omitempty"`
	Live bool `json:"live,omitempty"`
	// Brief says that nobody will rewind it, so that its turns need no snapshots.
	Brief bool `json:"brief,omitempty"`
}

func (s Spec) brief() bool { return s.Origin != nil && s.Origin.Brief }

// apart returns the spec as it is once its cradle has gone: it reads the folders themselves, and has a budget of its own.
func (s Spec) apart() Spec {
	s.Origin, s.Policy.Pool, s.Folders = nil, "", slices.Clone(s.Folders)
	for i := range s.Folders {
		s.Folders[i].Frozen = ""
	}
	return s
}

// Besides a pin, a cradle may hold these.
const (
	seedFile  = "seed.json" // and machine/
	frozenDir = "frozen"
	poolDir   = "spent"

	seedVersion = 1
)

// A Cradle holds still what sandboxes are to start from. It is a sandbox's folder with
// no sandbox, and so is swept away if its maker is killed.
type Cradle struct {
	Name   string
	dirs   dirs.Dirs
	folder *folder
	pin    sync.Once
}

// NewCradle returns an empty one.
func NewCradle(d dirs.Dirs, name string) (*Cradle, error) {
	f, err := claim(d, name)
	return &Cradle{Name: name, dirs: d, folder: f}, err
}

// Close removes it. What has started from it goes on, unless it is served from frozen folders.
func (c *Cradle) Close() { c.folder.remove() }

// Pool is where sandboxes that share a budget keep their accounts.
func (c *Cradle) Pool() string { return c.folder.file(poolDir) }

// Frozen is where Freeze puts its copy.
func (c *Cradle) Frozen() string { return c.folder.file(frozenDir) }

// Freeze copies the folders.
func (c *Cradle) Freeze(folders []share.Folder) error {
	return share.Freeze(folders, private(c.dirs), c.Frozen())
}

// Pin takes the project's guest-only folders as they are the first time that it is called, in place of a Seed's.
func (c *Cradle) Pin(terms lasting.Terms) (err error) {
	c.pin.Do(func() { err = terms.Repin(c.dirs, c.Name) })
	return err
}

func private(d dirs.Dirs) []string { return []string{d.Config, d.Data, d.State} }

// A Branch asks a sandbox for a Seed of the end of a turn, to be put in a cradle.
type Branch struct {
	Cradle string `json:"cradle"`
	Turn   int    `json:"turn"`
	// Machine asks for the turn's machine too.
	Machine bool `json:"machine,omitempty"`
}

// A Seed is what only a sandbox that still exists can give of its past.
type Seed struct {
	Version int `json:"version"`
	// Spec is the sandbox's, without its secrets' values.
	Spec Spec `json:"spec"`
	// Mark is when its guest-only files were recorded: in the turn's snapshot if there is one, and otherwise now.
	Mark     journal.Mark `json:"mark"`
	Snapshot bool         `json:"snapshot,omitempty"`
	// Command and Gateway go with the machine.
	Command *command       `json:"command,omitempty"`
	Gateway *gateway.State `json:"gateway,omitempty"`
}

// Seed returns the one that a Branch has left.
func (c *Cradle) Seed() (Seed, error) { return readSeed(c.dirs, c.Name) }

func readSeed(d dirs.Dirs, cradle string) (Seed, error) {
	return disk.ReadJSON[Seed](filepath.Join(d.Sandboxes(), cradle, seedFile), seedVersion)
}

// AgentArgs returns the command line of the agent that the machine has at a terminal, or nil.
func (s Seed) AgentArgs() []string {
	if c := s.Command; c != nil && c.Exec.Terminal != nil && c.Exec.Terminal.Stdin && s.Spec.isAgent(c.Exec.Args) {
		return c.Exec.Args
	}
	return nil
}

// branch carries out a Branch. mark records the guest-only files as they are.
func (f *folder) branch(spec Spec, s state, b Branch, mark func() (journal.Mark, error)) (err error) {
	cradle := filepath.Join(spec.Dirs.Sandboxes(), filepath.Base(b.Cradle))
	seed, tag := Seed{Version: seedVersion, Spec: spec.withoutSecrets()}, turnTag(s.Receipt, b.Turn)
	if seed.Snapshot = hostpath.Exists(f.snapshotPath(tag)); seed.Snapshot {
		m, err := f.readSnapshot(tag)
		if err == nil && b.Machine {
			err = copyMachine(spec, filepath.Join(f.snapshotPath(tag), machineDir), filepath.Join(cradle, machineDir))
		}
		if err != nil {
			return err
		}
		seed.Mark, seed.Command = m.Mark, m.Command
	} else if seed.Mark, err = mark(); err != nil {
		return err
	}
	if g := s.Gateway; g != nil { // The guest has looked up names, and may hold the login's tokens.
		seed.Gateway = &gateway.State{Version: g.Version, Names: g.Names, Login: g.Login}
	}
	return errors.Join(spec.Lasting.PinLike(spec.Dirs, b.Cradle, spec.Name), disk.WriteJSON(filepath.Join(cradle, seedFile), seed))
}

// branch carries out a Branch for a running sandbox.
func (s *supervisor) branch(b Branch) error {
	return s.do(func(in *instance) (*Stop, error) {
		in.noteState()
		s.mu.Lock()
		from := s.state
		s.mu.Unlock()
		return nil, s.folder.branch(s.given, from, b, in.markShare)
	})
}

// BranchStopped does so for one that has no supervisor.
func BranchStopped(d dirs.Dirs, name string, b Branch) error {
	return withStopped(d, name, func(f *folder, spec Spec, s state) error {
		return f.branch(spec, s, b, func() (journal.Mark, error) { return markStopped(spec, s.Receipt, nil) })
	})
}
