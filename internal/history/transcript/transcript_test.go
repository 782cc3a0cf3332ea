package transcript

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jetable/jetable/internal/wire"
)

func write(t *testing.T, dir string, frames ...[]byte) {
	t.Helper()
	w, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for _, frame := range frames {
		if err := w.Write(wire.Stdout, frame); err != nil {
			t.Fatal(err)
		}
	}
}

func text(t *testing.T, dir string) (all []byte, err error) {
	err = Read(t.Context(), dir, func() bool { return false }, func(_ wire.Kind, data []byte) error {
		all = append(all, data...)
		return nil
	})
	return all, err
}

func TestGoesOnAfterACrash(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, []byte("one "), []byte("torn"))
	path := filepath.Join(dir, newerFile)
	info, _ := os.Stat(path)
	if err := os.Truncate(path, info.Size()-2); err != nil {
		t.Fatal(err)
	}
	write(t, dir, []byte("two"))
	if got, err := text(t, dir); string(got) != "one two" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func flood(halves int) (frames [][]byte) {
	for n := range halves * Half / wire.MaxFrame {
		frames = append(frames, bytes.Repeat([]byte{byte(n)}, wire.MaxFrame))
	}
	return append(frames, []byte("last"))
}

func TestKeepsOnlyTheEnd(t *testing.T) {
	dir, frames := t.TempDir(), flood(3)
	write(t, dir, frames...)
	got, err := text(t, dir)
	if err != nil || len(got) < Half || len(got) > 2*Half || !bytes.HasSuffix(bytes.Join(frames, nil), got) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestFollowsIntoTheNextFile(t *testing.T) {
	dir, frames := t.TempDir(), flood(1)
	write(t, dir, []byte("first"))
	var got []byte
	var ended atomic.Bool
	err := Read(t.Context(), dir, func() bool { return !ended.Load() }, func(_ wire.Kind, data []byte) error {
		if got = append(got, data...); string(got) == "first" {
			write(t, dir, frames...)
			ended.Store(true)
		}
		return nil
	})
	if want := append([]byte("first"), bytes.Join(frames, nil)...); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes of %d, %v", len(got), len(want), err)
	}
}

func TestRefusesANewerFormat(t *testing.T) {
	dir := t.TempDir()
	var file bytes.Buffer
	_ = wire.Send(&file, header{version + 1})
	if err := os.WriteFile(filepath.Join(dir, newerFile), file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := text(t, dir); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Error(err)
	}
}
