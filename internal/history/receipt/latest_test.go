package receipt_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/standin"
)

func TestAProjectsReceiptsAreInTheOrderOfTheirLastStarts(t *testing.T) {
	root, project := t.TempDir(), t.TempDir()
	start := func(name, project string) string {
		return standin.Start(t, root, receipt.Header{Project: project, Sandbox: name}).Stop().ID
	}
	kept := start("kept", project)
	start("between", project)
	start("elsewhere", t.TempDir())
	if w, err := receipt.Reopen(root, kept); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	start("last", project)

	pointers, _ := filepath.Glob(filepath.Join(root, ".latest/*"))
	for range 2 {
		latest, err := receipt.Latest(root, project)
		if err != nil {
			t.Fatal(err)
		}
		names := []string{latest.Sandbox}
		for _, r := range latest.Before() {
			names = append(names, r.Sandbox)
		}
		if !slices.Equal(names, []string{"last", "kept", "between"}) {
			t.Error(names)
		}
		for _, pointer := range pointers {
			_ = os.Truncate(pointer, 0) // as a power cut does
		}
	}
}
