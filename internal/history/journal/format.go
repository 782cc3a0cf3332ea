package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A journal is a folder of these. Step n is line n of stepsFile and slot n of leftFile, and
// notesFile has what was learnt later. Content is in the project's store, or if it was
// kept without being read, in savedDir/n. Version 1 has no notes, and no content elsewhere.
const (
	headerFile = "journal.json"
	stepsFile  = "steps"
	leftFile   = "left"
	notesFile  = "notes"
	savedDir   = "saved"
	lockFile   = "lock"

	version = 2
)

// A Header says what a journal is of.
type Header struct {
	Version int `json:"version"`
	// Folder is the path that the folder had when the sandbox ran.
	Folder disk.RawString `json:"folder"`
	// Identity is nil where only the path is known. Own is that of the journal's own folder.
	Identity *nofollow.Identity `json:"identity,omitempty"`
	Own      nofollow.Identity  `json:"own,omitzero"`
	// Conversation marks a folder of the agent's own, which only a rewind changes.
	Conversation bool `json:"conversation,omitempty"`
}

// ReadHeader reads that of the journal in dir.
func ReadHeader(dir string) (Header, error) {
	h, err := disk.ReadJSON[Header](filepath.Join(dir, headerFile), version)
	if errors.Is(err, disk.ErrUnwritten) { // It is synced before the first write, so there was none.
		return h, fs.ErrNotExist
	}
	if !h.Own.Same(identityOf(dir)) {
		h.Identity = nil // The journal is a copy, as on a new computer, and so is the folder.
	}
	return h, err
}

func identityOf(dir string) (id nofollow.Identity) {
	if folder, err := nofollow.Open(dir); err == nil {
		defer folder.Close()
		id = folder.Identity()
	}
	return id
}

// A state is a Version as it is stored.
type state struct {
	Exists  bool           `json:"e,omitzero"`
	Mode    fs.FileMode    `json:"mode,omitzero"`
	Size    int64          `json:"size,omitzero"`
	ModTime [2]int64       `json:"mtime,omitzero"`
	Changed int64          `json:"ctime,omitzero"`
	ID      [2]uint64      `json:"id,omitzero"`
	Links   uint64         `json:"links,omitzero"`
	Owner   [2]uint32      `json:"owner,omitzero"`
	Target  disk.RawString `json:"target,omitzero"`
	Attrs   nofollow.Attrs `json:"attrs,omitzero"`
	Sum     content.Sum    `json:"sum,omitzero"`
}

func stateOf(i nofollow.Info, attrs nofollow.Attrs, sum content.Sum) state {
	if !i.Exists {
		return state{}
	}
	return state{
		Exists: true, Mode: i.Mode, Size: i.Size,
		ModTime: [2]int64{i.ModTime.Unix(), int64(i.ModTime.Nanosecond())}, Changed: i.Changed.UnixNano(),
		ID: [2]uint64{i.ID.Device, i.ID.Inode}, Links: i.Links, Owner: [2]uint32{i.UID, i.GID}, Target: disk.RawString(i.Target),
		Attrs: attrs, Sum: sum,
	}
}

func (s state) version(store *content.Store) Version {
	if !s.Exists {
		return Version{}
	}
	v := Version{Attrs: s.Attrs, Info: nofollow.Info{
		Exists: true, Mode: s.Mode, Size: s.Size,
		ModTime: time.Unix(s.ModTime[0], s.ModTime[1]), Changed: time.Unix(0, s.Changed),
		ID: nofollow.ID{Device: s.ID[0], Inode: s.ID[1]}, Links: s.Links, UID: s.Owner[0], GID: s.Owner[1], Target: string(s.Target),
	}}
	if v.IsFile() {
		v.Body = Stored(store, s.Sum)
	}
	return v
}

// A line is what was at a path before a step.
type line struct {
	Time Mark           `json:"t"`
	Path disk.RawString `json:"p"`
	state
}

// A note has one of its parts.
type note struct {
	// Lease is the time until which the folder may be written with no further sync.
	Lease Mark `json:"lease,omitzero"`
	// Start counts the steps that earlier writers made, and Boot is the computer's while this one writes.
	Start *int   `json:"start,omitzero"`
	Boot  string `json:"boot,omitzero"`
	// Settled counts the steps that have ended, and ends the lease.
	Settled *int `json:"settled,omitzero"`

	End *end `json:"end,omitzero"`
	// Found is the sum of what a step had kept in savedDir.
	Found *end      `json:"found,omitzero"`
	Held  *heldLine `json:"held,omitzero"`

	Outcome *outcomeLine `json:"outcome,omitzero"`
	// Done is when an undo or an apply finished. The outcomes before it count from then on.
	Done Mark `json:"done,omitzero"`
}

// An end is what a step left, beyond its slot.
type end struct {
	Step   int            `json:"n"`
	Sum    content.Sum    `json:"sum,omitzero"`
	Target disk.RawString `json:"target,omitzero"`
	Attrs  nofollow.Attrs `json:"attrs,omitempty"`
}

type heldLine struct {
	Time    Mark           `json:"t"`
	Path    disk.RawString `json:"p"`
	Before  state          `json:"before,omitzero"`
	After   state          `json:"after,omitzero"`
	Base    state          `json:"base,omitzero"`
	Ino     uint64         `json:"ino,omitzero"`
	Scratch bool           `json:"scratch,omitzero"`
	Origin  Origin         `json:"origin,omitzero"`
}

// An outcomeLine names, by their times, the entries of a path that were taken back or made again.
type outcomeLine struct {
	Path   disk.RawString `json:"p"`
	Off    []Mark         `json:"off,omitzero"`
	On     []Mark         `json:"on,omitzero"`
	Held   bool           `json:"held,omitzero"`
	Forced bool           `json:"forced,omitzero"`
	Failed bool           `json:"failed,omitzero"`
}

// A slot says what a step left. It is overwritten in place, so a file that is
// written a million times costs no more than one written once. Its size
// divides a sector, so neither a killed process nor a power cut can tear it.
const slotSize = 64

// The states of a slot.
const (
	slotUntouched = iota // nothing has been done to the path
	slotBusy             // an operation began at the slot's time
	slotAbsent
	slotPresent
	slotWritten // present, with content that the writer has made
)

func encodeSlot(state uint64, i nofollow.Info) []byte {
	slot := make([]byte, 0, slotSize)
	for _, field := range [...]uint64{
		state, uint64(i.Mode), uint64(i.Size), uint64(i.ModTime.Unix()), uint64(i.ModTime.Nanosecond()), i.ID.Device, i.ID.Inode, uint64(i.Changed.UnixNano()),
	} {
		slot = binary.LittleEndian.AppendUint64(slot, field)
	}
	return slot
}

func decodeSlot(slots []byte, step int) (state uint64, i nofollow.Info) {
	if len(slots) < (step+1)*slotSize {
		return slotUntouched, i
	}
	field := func(n int) uint64 { return binary.LittleEndian.Uint64(slots[step*slotSize+8*n:]) }
	if state = field(0); state == slotAbsent {
		return state, nofollow.Info{Changed: time.Unix(0, int64(field(7)))} // when it went
	}
	return state, nofollow.Info{
		Exists: true, Mode: fs.FileMode(field(1)), Size: int64(field(2)), ModTime: time.Unix(int64(field(3)), int64(field(4))),
		ID: nofollow.ID{Device: field(5), Inode: field(6)}, Changed: time.Unix(0, int64(field(7))),
	}
}

func savedPath(dir string, step int) string { return filepath.Join(dir, savedDir, strconv.Itoa(step)) }

// stored is all that a journal's files say. Their lengths leave out what a crash cut short.
type stored struct {
	lines                    []line
	slots                    []byte
	notes                    []note
	linesLength, notesLength int64
	saved                    map[int]bool
}

// load reads the files in the order in which they refer to one another, since they may be growing.
func load(dir string) (s stored, err error) {
	var notes, lines []byte
	for _, file := range []struct {
		name string
		data *[]byte
	}{{notesFile, &notes}, {stepsFile, &lines}, {leftFile, &s.slots}} {
		if *file.data, err = os.ReadFile(filepath.Join(dir, file.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	for text := range bytes.Lines(whole(lines)) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil || !nofollow.Valid(string(l.Path)) {
			return s, fmt.Errorf("the journal %s is damaged at step %d", dir, len(s.lines))
		}
		s.lines, s.linesLength = append(s.lines, l), s.linesLength+int64(len(text))
	}
	for text := range bytes.Lines(whole(notes)) {
		var n note
		if err := json.Unmarshal(text, &n); err != nil || n.Held != nil && !nofollow.Valid(string(n.Held.Path)) {
			return s, fmt.Errorf("the journal %s is damaged at note %d", dir, len(s.notes))
		} else if !n.within(len(s.lines)) {
			break // It outlasted its step in a power cut.
		}
		s.notes, s.notesLength = append(s.notes, n), s.notesLength+int64(len(text))
	}
	entries, err := os.ReadDir(filepath.Join(dir, savedDir))
	s.saved = map[int]bool{}
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			s.saved[n] = true
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return s, err
}

// whole returns the lines before one that is unfinished, or has a gap that a power cut left.
func whole(lines []byte) []byte {
	lines, _, _ = bytes.Cut(lines, []byte{0})
	return lines[:bytes.LastIndexByte(lines, '\n')+1]
}

func (n note) within(steps int) bool {
	for _, count := range []*int{n.Start, n.Settled} {
		if count != nil && (*count < 0 || *count > steps) {
			return false
		}
	}
	for _, e := range []*end{n.End, n.Found} {
		if e != nil && (e.Step < 0 || e.Step >= steps) {
			return false
		}
	}
	return true
}

// Dir returns the place, inside a receipt's folder, for the journal of a shared folder.
func Dir(receipt, folder string) string {
	sum := sha256.Sum256([]byte(folder))
	return filepath.Join(receipt, "journal", hex.EncodeToString(sum[:8]))
}

// Find returns the journals that Dir placed inside parent, by the folder that they are of.
func Find(parent string) (map[string]string, error) {
	entries, err := os.ReadDir(filepath.Join(parent, "journal"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := map[string]string{}
	for _, entry := range entries {
		dir := filepath.Join(parent, "journal", entry.Name())
		if h, err := ReadHeader(dir); err == nil {
			found[string(h.Folder)] = dir
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}
