package job

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/host/dirs"
)

func TestAnEndingStaysInTheClaimedFolder(t *testing.T) {
	for _, guest := range []string{"does nothing", "removes the file", "swaps the folder"} {
		d, home, outside := dirs.Dirs{State: t.TempDir()}, t.TempDir(), t.TempDir()
		tasks := filepath.Dir(write(t, home+"/project/tasks/a.md", "work"))
		err := os.Symlink("project", home+"/mine") // the user's own link
		in, readErr := Read(home + "/mine/tasks/a.md")
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		j := &Job{Record: Record{Version: recordVersion, Name: "a", Outcome: Running}, dirs: d, instructions: in}
		if _, err := j.Claim(); err != nil {
			t.Fatal(err)
		}
		j.release()
		switch guest {
		case "removes the file":
			err = os.Remove(j.File)
		case "swaps the folder":
			err = errors.Join(os.RemoveAll(tasks), os.Symlink(outside, tasks))
		}
		recovered := Recover(d)
		if err != nil || len(recovered) != 1 {
			t.Fatalf("the guest %s: recovered %v, %v", guest, recovered, err)
		}
		text, _ := os.ReadFile(recovered[0].File)
		if written, _ := os.ReadDir(outside); len(written) > 0 || (string(text) == "work") == (guest == "swaps the folder") {
			t.Errorf("the guest %s: the file holds %q, and outside is %v", guest, text, written)
		}
	}
}
