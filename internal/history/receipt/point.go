package receipt

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
)

// AsLeft stands for a turn's number, and means all that the sandbox has done.
const AsLeft = -1

// A Point is a moment of a sandbox's past, from which others can start. What the record says of it does not change.
type Point struct {
	Receipt string `json:"receipt"`
	Turn    int    `json:"turn"`
	// Host is the moment for the host's files, and Held for the held ones. The second is by a server's clock, for a turn on one.
	Host journal.Mark `json:"host"`
	Held journal.Mark `json:"held"`
}

// PointAt returns the end of a turn, or AsLeft. settle has a sandbox that runs store what it has written.
func (r *Receipt) PointAt(turn int, settle func()) (p Point, err error) {
	p = Point{Receipt: r.ID, Turn: turn, Host: journal.Now()}
	running := r.Running()
	settle()
	p.Held = journal.Now()
	if turn != AsLeft {
		turns, err := r.Turns()
		if err := cmp.Or(err, r.CheckTurns()); err != nil {
			return p, err
		} else if turn >= len(turns) {
			return p, fmt.Errorf("receipt %s has no turn %d, since its last is %d; `jetable turns %[1]s` lists them", r.ID, turn, len(turns)-1)
		}
		return r.PointOf(turn, turns[turn].End), nil
	}
	if !running {
		p.Host, err = r.lastSign()
	}
	p.Host = r.hostAt(p.Host)
	return p, err
}

// PointOf returns the point of a mark, which is in a turn.
func (r *Receipt) PointOf(turn int, mark journal.Mark) Point {
	return Point{Receipt: r.ID, Turn: turn, Host: r.hostAt(mark), Held: mark}
}

// hostAt returns when the host's folder was as the sandbox saw it at a mark.
func (r *Receipt) hostAt(mark journal.Mark) journal.Mark {
	if copied := r.copied(); !copied.IsZero() {
		return journal.Mark(copied.UnixNano())
	}
	return mark
}

// copied returns when the sandbox's files were copied from the host, or zero if it read the folder itself.
func (r *Receipt) copied() time.Time {
	if r.On != "" {
		return r.Started
	}
	return r.Frozen
}

// lastSign returns when a sandbox that has ended did so, even if it was killed.
func (r *Receipt) lastSign() (last journal.Mark, err error) {
	exited := false
	if err := r.Entries(func(e Entry) { last, exited = max(last, journal.Mark(e.Time.UnixNano())), e.Exit != nil }); err != nil || exited {
		return last, err
	}
	err = r.eachEntry(func(e *journal.Entry) {
		if e.Source.Author == journal.Sandbox {
			last = max(last, e.Time)
		}
	})
	return last, err
}

func (r *Receipt) eachEntry(visit func(*journal.Entry)) error {
	records, err := r.Records(r.Content(), false)
	for _, record := range records {
		for _, h := range record.Paths {
			for _, e := range h.Entries {
				visit(e)
			}
		}
	}
	return err
}

// MovedOn reports whether the sandbox's view of its folders has changed since a point, by its own doing or by an undo.
func (r *Receipt) MovedOn(p Point) (moved bool, err error) {
	err = r.eachEntry(func(e *journal.Entry) {
		since := p.Host
		if e.Held != nil {
			since = p.Held
		}
		moved = moved || e.Time > since && e.Changed() && e.Source.Author != journal.Apply && (e.Held == nil || !e.Held.Scratch)
	})
	return moved, err
}

// CheckProject refuses a folder other than the one that the sandbox had.
func (r *Receipt) CheckProject(project string) error {
	if resolved(r.Project) != resolved(project) {
		return fmt.Errorf("receipt %s is of %s; run this there", r.ID, filepath.Join(r.Project, r.Subfolder))
	}
	return nil
}

// Talked reports whether an agent had been given a prompt by a turn, or AsLeft, in this sandbox or in the one that it came from.
func (r *Receipt) Talked(turn int) bool {
	turns, _ := r.Turns()
	return r.Continues || slices.ContainsFunc(turns, func(t Turn) bool { return t.Prompt != "" && (turn == AsLeft || t.Number <= turn) })
}
