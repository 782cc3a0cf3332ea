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

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A journal is a folder of these. Step n is line n of stepsFile, slot n of
// leftFile and, once its content was about to be lost, the file savedDir/n.
const (
	headerFile = "journal.json"
	stepsFile  = "steps"
	leftFile   = "left"
	savedDir   = "saved"
	lockFile   = "lock"

	version = 1
)

type header struct {
	Version int            `json:"version"`
	Folder  disk.RawString `json:"folder"`
}

// line is what was at a path before a step.
type line struct {
	Time    Mark           `json:"t"`
	Path    disk.RawString `json:"p"`
	Exists  bool           `json:"e,omitzero"`
	Mode    fs.FileMode    `json:"mode,omitzero"`
	Size    int64          `json:"size,omitzero"`
	ModTime [2]int64       `json:"mtime,omitzero"`
	Changed int64          `json:"ctime,omitzero"`
	ID      [2]uint64      `json:"id,omitzero"`
	Links   uint64         `json:"links,omitzero"`
	Owner   [2]uint32      `json:"owner,omitzero"`
	Target  disk.RawString `json:"target,omitzero"`
}

func lineOf(t Mark, path string, i nofollow.Info) line {
	if !i.Exists {
		return line{Time: t, Path: disk.RawString(path)}
	}
	return line{
		Time: t, Path: disk.RawString(path), Exists: true, Mode: i.Mode, Size: i.Size,
		ModTime: [2]int64{i.ModTime.Unix(), int64(i.ModTime.Nanosecond())}, Changed: i.Changed.UnixNano(),
		ID: [2]uint64{i.ID.Device, i.ID.Inode}, Links: i.Links, Owner: [2]uint32{i.UID, i.GID}, Target: disk.RawString(i.Target),
	}
}

func (l line) info() nofollow.Info {
	if !l.Exists {
		return nofollow.Info{}
	}
	return nofollow.Info{
		Exists: true, Mode: l.Mode, Size: l.Size,
		ModTime: time.Unix(l.ModTime[0], l.ModTime[1]), Changed: time.Unix(0, l.Changed),
		ID: nofollow.ID{Device: l.ID[0], Inode: l.ID[1]}, Links: l.Links, UID: l.Owner[0], GID: l.Owner[1], Target: string(l.Target),
	}
}

// A slot says what a step left. It is overwritten in place, so a file that is
// written a million times costs no more than one written once. Its size
// divides a page, so a killed process cannot tear it.
const slotSize = 64

// The states of a slot.
const (
	slotUntouched = iota // nothing has been done to the path
	slotBusy             // an operation began at the slot's time
	slotAbsent
	slotPresent
)

func encodeSlot(state uint64, i nofollow.Info) []byte {
	slot := make([]byte, 0, slotSize)
	for _, field := range [...]uint64{
		state, uint64(i.Mode), uint64(i.Size), uint64(i.ModTime.Unix()), uint64(i.ModTime.Nanosecond()), i.ID.Device, i.ID.Inode, 0,
	} {
		slot = binary.LittleEndian.AppendUint64(slot, field)
	}
	return slot
}

// decodeSlot fills in what c left.
func (c *Change) decodeSlot(slot []byte) {
	field := func(n int) uint64 { return binary.LittleEndian.Uint64(slot[8*n:]) }
	stamp := time.Unix(int64(field(3)), int64(field(4)))
	switch field(0) {
	case slotBusy:
		c.CutOff = stamp
	case slotAbsent:
		c.Left = nofollow.Info{}
	case slotPresent:
		c.Left = nofollow.Info{
			Exists: true, Mode: fs.FileMode(field(1)), Size: int64(field(2)), ModTime: stamp,
			ID: nofollow.ID{Device: field(5), Inode: field(6)},
		}
	}
}

func savedPath(dir string, step int) string { return filepath.Join(dir, savedDir, strconv.Itoa(step)) }

// Folder returns the folder whose changes the journal in dir records.
func Folder(dir string) (string, error) {
	h, err := disk.ReadJSON[header](filepath.Join(dir, headerFile), version)
	return string(h.Folder), err
}

// readSteps returns the steps in dir, and the length of the lines that are whole.
func readSteps(dir string) (steps []Change, length int64, err error) {
	var files [2][]byte
	for i, file := range []string{stepsFile, leftFile} {
		if files[i], err = os.ReadFile(filepath.Join(dir, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, 0, err
		}
	}
	lines, slots := files[0][:bytes.LastIndexByte(files[0], '\n')+1], files[1]
	for text := range bytes.Lines(lines) {
		var l line
		n := len(steps)
		if err := json.Unmarshal(text, &l); err != nil || !nofollow.Valid(string(l.Path)) {
			return nil, 0, fmt.Errorf("the journal %s is damaged at step %d; the files in its %q folder are the saved contents", dir, n, savedDir)
		}
		step := Change{Path: string(l.Path), Time: l.Time, Before: Version{Info: l.info()}, Left: l.info()}
		if step.Before.IsFile() {
			if _, err := os.Lstat(savedPath(dir, n)); err == nil {
				step.Before.Saved = savedPath(dir, n)
			}
		}
		if len(slots) >= (n+1)*slotSize {
			step.decodeSlot(slots[n*slotSize:])
		}
		steps = append(steps, step)
	}
	return steps, int64(len(lines)), nil
}

// Dir returns the place, inside a receipt's folder, for the journal of a shared folder.
func Dir(receipt, folder string) string {
	sum := sha256.Sum256([]byte(folder))
	return filepath.Join(receipt, "journal", hex.EncodeToString(sum[:8]))
}

// Find returns the journals that Dir placed inside each parent, by the folder that they are of.
func Find(parents ...string) (map[string][]string, error) {
	found := map[string][]string{}
	for _, parent := range parents {
		entries, err := os.ReadDir(filepath.Join(parent, "journal"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			dir := filepath.Join(parent, "journal", entry.Name())
			if folder, err := Folder(dir); err == nil {
				found[folder] = append(found[folder], dir)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return found, nil
}
