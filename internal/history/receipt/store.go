// Package receipt keeps what one sandbox read, changed and reached.
//
// A receipt is a folder that outlives its sandbox:
//
//	receipt.json  the header
//	events        JSON lines, written as things happen
//	journal/      what the guest changed, before and after (package journal)
//	held/         the writes that wait for `jetable apply` (package held)
//	applied/      the journals of apply
//	undone/N/     those of each undo or rewind
//
// The content that journals refer to is in .content/KEY beside the receipts, once for each project.
//
// The guest chooses most of the text in it, and can cause events without end.
// So the text is data wherever it is shown, and each kind of event has a limit.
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
	"github.com/jetable/jetable/internal/host/hostpath"
)

const (
	version    = 1
	headerFile = "receipt.json"
	eventsFile = "events"
	// runningFile is locked by the sandbox, and editingFile by undo, apply and gc.
	runningFile = "running"
	editingFile = "editing"
)

// ErrNotFound means that there is no such receipt.
var ErrNotFound = errors.New("no receipt")

// Header says whose receipt it is. Create fills in Version, ID and Started.
type Header struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Sandbox string    `json:"sandbox,omitempty"`
	// Project is the absolute path of the folder that paths are relative to.
	Project string `json:"project"`
	// Subfolder is where in it the sandbox was started.
	Subfolder string `json:"subfolder,omitempty"`
	Image     string `json:"image,omitempty"`
	Isolation string `json:"isolation,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Review    bool   `json:"review,omitempty"`
	// On names the server that the sandbox ran on. The receipt is then a copy of that one's.
	On string `json:"on,omitempty"`
	Descent
}

// Descent is what a Header says of a sandbox that was started from another's past, or for a race.
type Descent struct {
	// Source is the receipt that it was started from, and SourceTurn the turn, unless it took all.
	Source     string `json:"from,omitempty"`
	SourceTurn *int   `json:"from_turn,omitempty"`
	// Continues says that its agent goes on with that one's conversation.
	Continues bool `json:"continues,omitempty"`
	// Race names the one that it is an attempt of.
	Race string `json:"race,omitempty"`
	// Frozen is when the copy of the folders that it saw was made.
	Frozen time.Time `json:"frozen,omitzero"`
	// Trial says that it only ran a check, or a step of a bisection. What it wrote is thrown away.
	Trial bool `json:"trial,omitempty"`
}

// A Receipt is a stored receipt, whose sandbox may still be running.
type Receipt struct {
	Header
	Dir string
	// from is the folder that the user is in, if that is known.
	from string
}

// Open opens the receipt in dir.
func Open(dir string) (*Receipt, error) {
	h, err := disk.ReadJSON[Header](filepath.Join(dir, headerFile), version)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, disk.ErrUnwritten) { // It is synced before the sandbox's first write.
		return nil, fmt.Errorf("%w %s", ErrNotFound, filepath.Base(dir))
	} else if err != nil {
		return nil, err
	}
	return &Receipt{Header: h, Dir: dir}, nil
}

// Find returns the receipt under root with that ID, or else the latest of the
// sandbox of that name, or else the only one whose ID starts so.
func Find(root, id string) (*Receipt, error) {
	if isID(strings.ToLower(id)) {
		if r, err := Open(filepath.Join(root, strings.ToLower(id))); !errors.Is(err, ErrNotFound) {
			return r, err
		}
	}
	all, err := List(root)
	if i := slices.IndexFunc(all, func(r *Receipt) bool { return r.Sandbox == id }); i >= 0 && id != "" {
		return all[i], nil
	}
	all = slices.DeleteFunc(all, func(r *Receipt) bool { return !strings.HasPrefix(r.ID, strings.ToLower(id)) })
	switch {
	case len(all) == 1 && id != "":
		return all[0], nil
	case len(all) > 1:
		return nil, fmt.Errorf("%d receipts start with %q; give more of the ID", len(all), id)
	}
	return nil, errors.Join(fmt.Errorf("%w %q; `jetable receipt --list` shows those there are", ErrNotFound, id), err)
}

// List returns the receipts under root, newest first. It goes on past those
// that cannot be read, and returns their errors too.
func List(root string) ([]*Receipt, error) {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []*Receipt
	for _, entry := range entries {
		if !isID(entry.Name()) {
			continue
		}
		if r, openErr := Open(filepath.Join(root, entry.Name())); openErr == nil {
			all = append(all, r)
		} else if !errors.Is(openErr, ErrNotFound) {
			err = errors.Join(err, openErr)
		}
	}
	slices.SortFunc(all, func(a, b *Receipt) int { return b.Started.Compare(a.Started) })
	return all, err
}

// Running reports whether a sandbox is writing the receipt.
func (r *Receipt) Running() bool {
	if r.On != "" {
		return r.runsAway()
	}
	return disk.Locked(filepath.Join(r.Dir, runningFile))
}

// Edit keeps any other undo, apply or gc off the receipt until the file is closed.
func (r *Receipt) Edit() (*os.File, error) {
	lock, err := disk.TryLock(filepath.Join(r.Dir, editingFile))
	if errors.Is(err, disk.ErrLocked) {
		return nil, fmt.Errorf("receipt %s: %w; try again when that has finished", r.ID, err)
	} else if err != nil {
		return nil, fmt.Errorf("receipt %s: %w", r.ID, err)
	}
	now := time.Now()
	_ = os.Chtimes(lock.Name(), now, now) // It counts as a use, and puts off collection.
	return lock, nil
}

// idBytes is the length of an ID before it is written in hexadecimal.
const idBytes = 4

func isID(s string) bool { return len(s) == 2*idBytes && strings.Trim(s, "0123456789abcdef") == "" }

// resolved returns dir without symlinks, or as it is if it is gone.
func resolved(dir string) string { return filepath.Clean(hostpath.Resolved(dir)) }
