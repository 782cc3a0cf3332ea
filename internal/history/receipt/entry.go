package receipt

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/event"
)

// An Entry is one line of a receipt's events.
type Entry struct {
	event.Event
	// Repeats counts the further events like this one that it stands for.
	Repeats int64 `json:"repeats,omitempty"`
	// Start says that the sandbox started, or started again.
	Start bool `json:"start,omitempty"`
	// Here marks, in the copy of a server's receipt, what this computer saw for itself.
	Here bool `json:"here,omitempty"`
	// Omitted names a kind of event that went over its limit. The entry stands for those that were not listed.
	Omitted string `json:"omitted,omitempty"`
}

// followEvery is how often Follow looks for new events.
const followEvery = 100 * time.Millisecond

// Entries calls each for the events so far, in order.
func (r *Receipt) Entries(each func(Entry)) error {
	return r.read(each, func() bool { return false })
}

// Follow is Entries that goes on until the sandbox stops or ctx ends.
func (r *Receipt) Follow(ctx context.Context, each func(Entry)) error {
	stopped := false
	err := r.read(each, func() bool {
		if stopped {
			return false
		}
		if stopped = !r.Running(); stopped {
			return true // It may have written its last lines since we looked.
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(followEvery):
			return true
		}
	})
	return errors.Join(err, ctx.Err())
}

// read calls each for every whole line, and reads on at the end for as long as more says.
func (r *Receipt) read(each func(Entry), more func() bool) error {
	f, err := os.Open(filepath.Join(r.Dir, eventsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewReaderSize(f, 64<<10)
	for offset := int64(0); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			if !more() {
				return nil
			}
			// An unfinished line is read again, as the writer may replace it.
			if _, err = f.Seek(offset, io.SeekStart); err == nil {
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("read receipt %s: %w", r.ID, err)
		}
		offset += int64(len(line))
		var e Entry
		if json.Unmarshal(line, &e) != nil {
			e = Entry{Omitted: "damaged"}
		}
		each(e)
	}
}
