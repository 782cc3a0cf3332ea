package end

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/remote/listing"
)

func TestAServersWorkOfFormat1IsReadWhole(t *testing.T) {
	e := &End{work: "testdata/format-1"}
	task, err := e.task("errand-1")
	stored, _ := os.ReadFile(task.file(recordFile))
	if again, _ := json.MarshalIndent(task.record, "", "  "); err != nil || string(again)+"\n" != string(stored) {
		t.Fatalf("%s: %v", again, err)
	}

	folder := task.Folders[0].Host
	base, err := listing.Load(task.basePath(folder))
	if err != nil || len(base) != 3 {
		t.Fatal(base, err)
	}
	remembered := filepath.Join(e.work, copiesDir, disk.NameFor(folder))
	if last, err := listing.Load(filepath.Join(remembered, "listing")); last.Sum() != base.Sum() {
		t.Error(last, err)
	}
	if lacking := listing.Store(filepath.Join(remembered, "contents")).Lacks(base); len(lacking) > 0 {
		t.Errorf("%v would be sent again", lacking)
	}
}
