package disk

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestASweepRemovesAllThatAKilledMakerLeft(t *testing.T) {
	parent := t.TempDir()
	in := func(name string) string { return filepath.Join(parent, name) }
	if err := errors.Join(
		os.WriteFile(in("alone.lock"), nil, 0o600),
		os.WriteFile(in("both.lock"), nil, 0o600), os.Mkdir(in("both"), 0o700),
		os.Mkdir(in("unlocked"), 0o700),
	); err != nil {
		t.Fatal(err)
	}
	SweepWorkDirs(parent)
	if left, err := os.ReadDir(parent); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestASweepSparesAFolderInUse(t *testing.T) {
	parent := t.TempDir()
	var makers sync.WaitGroup
	for range 8 {
		makers.Go(func() {
			for range 200 {
				w, err := NewWorkDir(parent)
				if err != nil {
					t.Error(err)
					return
				}
				SweepWorkDirs(parent)
				if _, err := os.Stat(w.Path); err != nil {
					t.Error(err)
				}
				w.Close()
			}
		})
	}
	makers.Wait()
}
