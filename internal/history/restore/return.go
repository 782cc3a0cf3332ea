package restore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
)

const (
	returnFile    = "return.json"
	returnVersion = 1
)

// A Return is the way back from a rewind that changed more than Redo can: a machine, or a server's copy.
type Return struct {
	Version int `json:"version"`
	// Snapshot and Taken name the machine as it was. They are empty for a server, which knows.
	Snapshot string    `json:"snapshot,omitempty"`
	Taken    time.Time `json:"taken,omitzero"`
}

// LastReturn returns that of the last undo or rewind that has not been taken back, or nil if it has none.
func LastReturn(r *receipt.Receipt) (*Return, error) {
	last := Last(r)
	if last == "" {
		return nil, nil
	}
	way, err := disk.ReadJSON[Return](filepath.Join(last, returnFile), returnVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &way, err
}

// A Place is how far a receipt's undos and rewinds had come, before such a rewind or its return.
type Place struct {
	receipt    *receipt.Receipt
	count      int
	last, next string
}

// PlaceOf returns the place that they have come to now.
func PlaceOf(r *receipt.Receipt) (Place, error) {
	all, next, err := r.Undos()
	return Place{r, len(all), Last(r), next}, err
}

// Note gives the rewind that has followed a Return, whether or not it changed a file.
func (p Place) Note(way Return) error {
	way.Version = returnVersion
	return disk.WriteDurably(filepath.Join(p.next, returnFile), way)
}

// Settle has Redo pass over all that has followed, and with returned, also over the rewind that was the last.
func (p Place) Settle(returned bool) error {
	all, _, err := p.receipt.Undos()
	for i, dir := range all {
		if !strings.HasSuffix(dir, receipt.Redone) && (i >= p.count || returned && dir == p.last) {
			err = errors.Join(err, os.Rename(dir, dir+receipt.Redone))
		}
	}
	return err
}
