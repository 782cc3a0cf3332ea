package local

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/sandbox"
)

// Its name is taken, and nothing else would free that.
func TestAKeptSandboxThatHasLostItsRecordCanBeRemoved(t *testing.T) {
	root := t.TempDir()
	d := dirs.Dirs{Config: root, Data: root, State: root}
	folder := filepath.Join(d.Sandboxes(), "box")
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "spec.json"), []byte("{}"), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err := At(d).Open(t.Context(), "box")
	damaged, ok := errors.AsType[*sandbox.Damaged](err)
	if !ok {
		t.Fatal(err)
	}
	if err := damaged.Remove(); err != nil {
		t.Fatal(err)
	}
	if _, err := At(d).Open(t.Context(), "box"); err == nil || errors.As(err, &damaged) {
		t.Errorf("it is still there: %v", err)
	}
}
