package vm

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jetable/jetable/internal/wall/pages"
)

func TestUnpackedMemoryLastsWhileItIsOfUse(t *testing.T) {
	root, memory := t.TempDir(), bytes.Repeat([]byte("page"), 1<<18)
	size, saved := int64(len(memory)), filepath.Join(root, "box/snapshots/one/machine", memoryDir)
	path := filepath.Join(saved, unpackedFile)
	ram, err := os.Create(filepath.Join(root, "ram"))
	if err != nil {
		t.Fatal(err)
	}
	defer ram.Close()
	_, err = ram.Write(memory)
	tracker := pages.NewTracker(filepath.Join(root, "own"))
	if err := errors.Join(err, os.MkdirAll(saved, 0o700), tracker.Stage(t.Context(), ram), tracker.Save(t.Context(), filepath.Join(saved, pagesFile))); err != nil {
		t.Fatal(err)
	}
	join := func() *unpacked {
		u, base := joinUnpacked(t.Context(), saved, size)
		defer base.Close()
		if got, err := io.ReadAll(io.LimitReader(base, size)); err != nil || !bytes.Equal(got, memory) {
			t.Error("the memory differs", err)
		}
		return u
	}
	want := func(when string, filled bool) {
		t.Helper()
		if isUnpacked(path, size) != filled || (allocated(path) >= size) != filled {
			t.Errorf("%s: it takes %d bytes", when, allocated(path))
		}
	}

	if u, _ := joinUnpacked(t.Context(), saved, size); u != nil {
		t.Error("memory that was never copied is unpacked to disk")
	}
	offerUnpacked(saved)
	join().leave()
	want("after one machine", false)
	second := join()
	collectUnpacked(root, false)
	want("in use", true)
	second.leave()
	want("after a second machine", true)
	if freed := collectUnpacked(root, true); freed < size {
		t.Errorf("collecting would free %d bytes", freed)
	}
	want("after a dry run", true)
	collectUnpacked(root, false)
	want("collected", false)

	if err := os.WriteFile(path, append(make([]byte, size), "an earlier boot\n+"...), 0o600); err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { join().leave() })
	}
	all.Wait()

	last, own := join(), filepath.Join(root, "copy", pastDir, "work")
	if err := os.MkdirAll(own, 0o700); err != nil {
		t.Fatal(err)
	}
	last.nameIn(own)
	if err := os.RemoveAll(saved); err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(own, unpackedFile)
	collectUnpacked(root, false)
	want("in use, after its snapshot has gone", true)
	_ = last.file.Close()
	collectUnpacked(root, false)
	want("after its supervisor was killed", false)
}
