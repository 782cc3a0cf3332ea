package remote

import (
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/remote/listing"
)

func TestATaskOfFormat1IsReadWhole(t *testing.T) {
	r, err := receipt.Open("testdata/format-1")
	if err != nil || r.On != "vps" || !r.Running() {
		t.Fatal(r, err)
	}
	task, err := Of(r)
	stored, _ := os.ReadFile(task.file(recordFile))
	if again, _ := json.MarshalIndent(task.record, "", "  "); err != nil || string(again)+"\n" != string(stored) {
		t.Fatalf("%s: %v", again, err)
	}

	const name, written = "src/caf\xe9", 1798200000123456789
	for suffix, want := range map[string]listing.Listing{
		".sent": {
			"link": {Path: "link", Mode: fs.ModeSymlink | 0o777, Size: int64(len(name)), MTime: written, Target: name},
			"src":  {Path: "src", Mode: fs.ModeDir | 0o755},
			name:   {Path: name, Mode: 0o755, Size: 6, MTime: written, Sum: sha256.Sum256([]byte("first\n"))},
		},
		".fetched": {"link": {Path: "link", Mode: listing.Gone}},
	} {
		if got, err := listing.Load(task.file(disk.NameFor(r.Project) + suffix)); !maps.Equal(got, want) {
			t.Errorf("%s: %v: %v", suffix, got, err)
		}
	}
}
