package receipt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/event"
)

// The receipt of a sandbox on a server is a copy, which the user's computer
// brings up to date. The server is distrusted, like the guest.

const (
	// awayFile is there while the sandbox was last known to run.
	awayFile    = "running-away"
	copyingFile = "copying"
	// byTurnFile is there unless the jetable at either end was too old to tell the changes by turn.
	byTurnFile = "by-turn"
	// maxCopied bounds a copy's events, in bytes.
	maxCopied = 256 << 20
)

// CreateCopy starts the receipt of a sandbox on the server h.On, with no events.
func CreateCopy(root string, h Header) (*Receipt, error) {
	w, err := Create(root, h)
	if err != nil {
		return nil, err
	}
	r := w.Receipt()
	return r, errors.Join(r.SetRunning(true), os.WriteFile(filepath.Join(r.Dir, byTurnFile), nil, 0o600), w.Close(), os.Truncate(filepath.Join(r.Dir, eventsFile), 0))
}

func (r *Receipt) runsAway() bool {
	_, err := os.Lstat(filepath.Join(r.Dir, awayFile))
	return err == nil
}

// SetRunning notes in a copy whether its sandbox runs.
func (r *Receipt) SetRunning(running bool) error {
	if running {
		return os.WriteFile(filepath.Join(r.Dir, awayFile), nil, 0o600)
	}
	if err := os.Remove(filepath.Join(r.Dir, awayFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// LackTurns notes in a copy that its server cannot tell the changes by turn.
func (r *Receipt) LackTurns() { _ = os.Remove(filepath.Join(r.Dir, byTurnFile)) }

// CheckTurns fails for a copy that cannot have turns.
func (r *Receipt) CheckTurns() error {
	if _, err := os.Lstat(filepath.Join(r.Dir, byTurnFile)); r.On == "" || err == nil {
		return nil
	}
	return fmt.Errorf("receipt %s has no turns, since an older jetable ran it on %s; diff, apply and undo work on the whole run, "+
		"and `jetable remote setup %[2]s` upgrades the server for the next", r.ID, r.On)
}

// Arrival returns, by this computer's clock, when the record had all that the sandbox did up to one of its marks.
func (r *Receipt) Arrival(mark journal.Mark) (here journal.Mark, err error) {
	if r.On == "" {
		return mark, nil
	}
	records, err := r.Records(r.Content(), false)
	for _, record := range records {
		for _, h := range record.Paths {
			for _, e := range h.Entries {
				if e.Fetched() && e.Origin.Made <= mark {
					here = max(here, e.Time)
				}
			}
		}
	}
	return here, err
}

// Copied counts the entries that came from the server.
func (r *Receipt) Copied() (n int, err error) {
	err = r.Entries(func(e Entry) {
		if !e.Here {
			n++
		}
	})
	return n, err
}

// Copy adds entries from the server.
func (r *Receipt) Copy(entries ...Entry) error { return r.add(entries, false) }

// Witness returns the sink for what this computer sees for itself of a sandbox on a server.
func (r *Receipt) Witness() event.Sink { return witness{r} }

type witness struct{ *Receipt }

func (w witness) Record(e event.Event) {
	e.Time = time.Now()
	_ = w.add([]Entry{{Event: e}}, true)
}

func (r *Receipt) add(entries []Entry, here bool) error {
	var lines []byte
	for _, e := range entries {
		e.Event, e.Here = tidy(e.Event), here
		line, err := json.Marshal(e)
		if err != nil {
			line = []byte(`{"omitted":"damaged"}`)
		}
		lines = append(append(lines, line...), '\n')
	}
	lock, err := disk.Lock(context.Background(), filepath.Join(r.Dir, copyingFile), nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	f, err := os.OpenFile(filepath.Join(r.Dir, eventsFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	end, err := wholeLines(f)
	if err == nil && !here && end+int64(len(lines)) > maxCopied { // a flood leaves room for what is seen here
		err = fmt.Errorf("its events are over the limit of %s", Bytes(maxCopied))
	} else if err == nil {
		_, err = f.WriteAt(lines, end)
	}
	return errors.Join(err, f.Close())
}
