package listing

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A listing is its entries, and then an empty path. An entry is its path, its
// target, four numbers, and for a file its sum. A stored listing starts with storedHeader.
const storedHeader = "jetable listing 1\n"

// The limits on a listing.
const (
	MaxEntries = 1_000_000
	maxText    = 128 << 20 // of all paths and targets
	maxPath    = 4095
	maxDepth   = 128
	maxSize    = 1 << 40 // of one file, so that no total overflows
)

// ErrTooMany means that a listing is over its limits.
var ErrTooMany = errors.New("there are over a million files, or their paths take over 128 MiB")

const knownModes = fs.ModePerm | fs.ModeDir | fs.ModeSymlink | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// check refuses what no scan yields.
func (e Entry) check() error {
	isLink := e.Mode.Type() == fs.ModeSymlink
	switch {
	case !nofollow.Valid(e.Path) || e.Path == ".":
		return fmt.Errorf("the path %.200q is not one inside the folder", e.Path)
	case len(e.Path) > maxPath || strings.Count(e.Path, "/") >= maxDepth:
		return fmt.Errorf("the path %.200q is over the limit of %d bytes or %d folders", e.Path, maxPath, maxDepth)
	case e.Exists() && (e.Mode&^knownModes != 0 || e.Mode.IsDir() && e.Mode&fs.ModeSymlink != 0):
		return fmt.Errorf("%.200q is no file, folder or link", e.Path)
	case e.Size < 0 || e.Size > maxSize:
		return fmt.Errorf("%.200q is over the limit of 1 TiB", e.Path)
	case isLink != (e.Target != "") || strings.ContainsRune(e.Target, 0):
		return fmt.Errorf("%.200q is a link that leads nowhere", e.Path)
	}
	return nil
}

func (e Entry) append(b []byte) []byte {
	for _, text := range []string{e.Path, e.Target} {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	for _, n := range []int64{int64(e.Mode), e.Size, e.MTime, e.seen} {
		b = binary.AppendVarint(b, n)
	}
	if e.IsFile() {
		b = append(b, e.Sum[:]...)
	}
	return b
}

func readText(r *bufio.Reader) (string, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return "", err
	} else if size > maxPath {
		return "", fmt.Errorf("a path is over the limit of %d bytes", maxPath)
	}
	text := make([]byte, size)
	_, err = io.ReadFull(r, text)
	return string(text), err
}

// readEntry returns one with no path at the end of a listing.
func readEntry(r *bufio.Reader) (e Entry, err error) {
	if e.Path, err = readText(r); err != nil || e.Path == "" {
		return e, err
	}
	if e.Target, err = readText(r); err != nil {
		return e, err
	}
	var mode int64
	for _, n := range []*int64{&mode, &e.Size, &e.MTime, &e.seen} {
		if *n, err = binary.ReadVarint(r); err != nil {
			return e, err
		}
	}
	if e.Mode = fs.FileMode(mode); e.IsFile() {
		if _, err := io.ReadFull(r, e.Sum[:]); err != nil {
			return e, err
		}
	}
	return e, e.check()
}

// Write sends the listing to another computer.
func (l Listing) Write(w io.Writer) error {
	out := bufio.NewWriterSize(w, bufferSize)
	for _, e := range l.Sorted() {
		e.seen = 0
		_, _ = out.Write(e.append(out.AvailableBuffer())) // Flush reports a failure
	}
	_ = out.WriteByte(0)
	return out.Flush()
}

// Read reads a listing, and nothing beyond it.
func Read(r *bufio.Reader) (Listing, error) {
	l := Listing{}
	for count, text := 0, 0; count <= MaxEntries && text <= maxText; count++ {
		e, err := readEntry(r)
		if errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		} else if e.Path == "" {
			return l, nil
		}
		l[e.Path], text = e, text+len(e.Path)+len(e.Target)
	}
	return nil, ErrTooMany
}

// Save stores the listing in one step.
func (l Listing) Save(path string) error {
	data := []byte(storedHeader)
	for _, e := range l.Sorted() {
		data = e.append(data)
	}
	return disk.WriteFile(path, append(data, 0), 0o600)
}

// Load reads a stored listing.
func Load(path string) (Listing, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, ok := bytes.CutPrefix(data, []byte(storedHeader))
	if !ok {
		return nil, fmt.Errorf("%s is damaged, or is of a newer jetable; upgrade jetable", path)
	}
	l, err := Read(bufio.NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return l, nil
}
