package receipt

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/event"
)

// A Writer records a running sandbox's events. It is an event.Sink.
//
// Each event is on disk when Record returns, until repeats have filled their
// allowance. From then on they are added up and written ever less often, so
// the file grows with the logarithm of the time. What is new is always written
// at once, up to the limit of its kind, and counted beyond that.
type Writer struct {
	receipt Receipt
	lock    *os.File
	limits  limits
	seed    maphash.Seed

	mu       sync.Mutex
	file     *os.File
	length   int64
	err      error           // the first failed write
	seen     map[uint64]bool // hashes of subjects, under a seed that the guest cannot know
	spent    map[string]int64
	repeated int64 // bytes spent on repeats
	pending  map[subject]*Entry
	timer    *time.Timer
}

// Create starts a receipt under root, and makes it the latest of its project, unless it is a trial.
func Create(root string, h Header) (*Writer, error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, fmt.Errorf("start a receipt: %w", err)
	}
	h.Version, h.Started = version, time.Now()
	for {
		var id [idBytes]byte
		_, _ = rand.Read(id[:])
		h.ID = hex.EncodeToString(id[:])
		if err := os.Mkdir(filepath.Join(root, h.ID), 0o700); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("start a receipt: %w", err)
		}
	}
	r := Receipt{Header: h, Dir: filepath.Join(root, h.ID)}
	w, err := start(r, func() error { return disk.WriteJSON(filepath.Join(r.Dir, headerFile), h) })
	if err != nil {
		_ = os.RemoveAll(r.Dir)
	}
	return w, err
}

// Reopen carries on with a receipt, for a kept sandbox that starts again.
func Reopen(root, id string) (*Writer, error) {
	r, err := Open(filepath.Join(root, id))
	if err != nil {
		return nil, err
	}
	return start(*r, r.noteRestart)
}

// start takes the receipt's lock, and then calls publish.
func start(r Receipt, publish func() error) (_ *Writer, err error) {
	w := &Writer{
		receipt: r, limits: defaultLimits, seed: maphash.MakeSeed(),
		seen: map[uint64]bool{}, spent: map[string]int64{}, pending: map[subject]*Entry{},
	}
	defer func() {
		if err != nil {
			_, _ = w.file.Close(), w.lock.Close()
			err = fmt.Errorf("start receipt %s: %w", r.ID, err)
		}
	}()
	// A reader holds the lock for a moment, to see whether the sandbox runs.
	ctx, cancel := context.WithTimeoutCause(context.Background(), 2*time.Second, disk.ErrLocked)
	defer cancel()
	if w.lock, err = disk.Lock(ctx, filepath.Join(r.Dir, runningFile), nil); err != nil {
		return nil, err
	}
	if w.file, err = os.OpenFile(filepath.Join(r.Dir, eventsFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if w.length, err = wholeLines(w.file); err != nil {
		return nil, err
	}
	w.write(Entry{Event: event.Event{Time: time.Now()}, Start: true})
	if err := errors.Join(w.err, publish()); err != nil {
		return nil, err
	}
	if r.Trial {
		return w, nil
	}
	return w, r.makeLatest()
}

// wholeLines returns the length of f without a last line that a crash cut short.
func wholeLines(f *os.File) (int64, error) {
	end, err := f.Seek(0, io.SeekEnd)
	for last := []byte{0}; err == nil && end > 0; end-- {
		if _, err = f.ReadAt(last, end-1); last[0] == '\n' {
			break
		}
	}
	return end, err
}

// ID returns the receipt's ID.
func (w *Writer) ID() string { return w.receipt.ID }

// Dir returns the receipt's folder, where the share keeps its journals and held writes.
func (w *Writer) Dir() string { return w.receipt.Dir }

// Receipt returns the receipt, for reading.
func (w *Writer) Receipt() *Receipt { return &w.receipt }

// Record stores an event. Close reports a failure to.
func (w *Writer) Record(e event.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	entry := Entry{Event: tidy(e)}
	about := subjectOf(entry.Event)
	hash := maphash.Comparable(w.seed, about)

	w.mu.Lock()
	defer w.mu.Unlock()
	switch isNew := !w.seen[hash]; {
	case w.file == nil, about.kind == "", !isNew && (e.Read != nil || e.Hidden != nil):
	case e.Exit != nil:
		w.flush()
		w.write(entry)
	case e.Turn != nil:
		w.divide(entry)
	case e.Shell != nil && w.spent[about.kind] < w.limits.story:
		w.spent[about.kind] += w.write(entry)
	case isNew && e.Shell == nil && w.spent[about.kind] < w.limits.of(about.kind):
		w.seen[hash] = true
		w.spent[about.kind] += w.write(entry)
	case isNew:
		w.postpone(overflow(entry, about.kind))
	case w.repeated < w.limits.repeats:
		w.repeated += w.write(entry)
	default:
		w.postpone(about, entry)
	}
}

// divide writes a turn's boundary, after the sums of what came before it. It is never left out: whoever
// records boundaries limits their number. A flood costs them their text, and at last lets the sums cross them.
func (w *Writer) divide(e Entry) {
	const brief, floods = 100, 16
	if w.repeated < floods*w.limits.repeats {
		w.flush()
	}
	if w.spent["turn"] >= w.limits.story {
		e.Turn.Prompt, e.Turn.Command = cut(e.Turn.Prompt, brief), cut(e.Turn.Command, brief)
	}
	w.spent["turn"] += w.write(e)
}

// Omit counts an event of a kind that was not recorded.
func (w *Writer) Omit(kind string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file != nil {
		w.postpone(overflow(Entry{Event: event.Event{Time: time.Now()}}, kind))
	}
}

// postpone adds an entry to those that the next flush writes.
func (w *Writer) postpone(about subject, e Entry) {
	if sum := w.pending[about]; sum != nil {
		sum.add(e)
		return
	}
	w.pending[about] = &e
	if w.timer == nil {
		w.timer = time.AfterFunc(w.limits.delay<<min(w.repeated/w.limits.repeats, 20), func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.flush()
		})
	}
}

func (w *Writer) flush() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	for _, e := range slices.SortedFunc(maps.Values(w.pending), func(a, b *Entry) int { return a.Time.Compare(b.Time) }) {
		w.repeated += w.write(*e)
	}
	clear(w.pending)
}

// write appends a line, and returns its length. What a failed write leaves has
// no newline, and the next line overwrites it.
func (w *Writer) write(e Entry) int64 {
	line, err := json.Marshal(e)
	if err == nil {
		_, err = w.file.WriteAt(append(line, '\n'), w.length)
	}
	if err != nil {
		if w.err == nil {
			w.err = fmt.Errorf("receipt %s is incomplete: %w", w.ID(), err)
		}
		return 0
	}
	w.length += int64(len(line)) + 1
	return int64(len(line)) + 1
}

// Close writes what is pending and marks the sandbox as stopped. Record the exit first.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return w.err
	}
	w.flush()
	w.err = errors.Join(w.err, w.file.Close(), w.lock.Close())
	w.file = nil
	return w.err
}
