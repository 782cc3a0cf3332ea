//go:build linux

package images

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/test/fixture/layers"
)

// Each command is killed later and later, until it has time to finish.
func TestKilledCommandsLeaveWholeImages(t *testing.T) {
	b, store := newBox(t)
	if err := tarball.WriteToFile(b.Project+"/next.tar", nil, busybox(t, nil, layers.Tar(layers.File("next", strings.Repeat("x", 20<<20))))); err != nil {
		t.Fatal(err)
	}
	checked := map[string]bool{}
	for _, args := range [][]string{{"image", "pull", "next.tar", "small"}, {"image", "rollback", "small", "1"}, {"image", "rm", "small", "2"}, {"gc", "--all"}} {
		for delay, killed := time.Millisecond, true; killed; delay += delay / 3 {
			command := b.Command(args...)
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			timer := time.AfterFunc(delay, func() { _ = command.Process.Kill() })
			_ = command.Wait()
			timer.Stop()
			killed = !command.ProcessState.Exited()

			h, err := store.History("small")
			if err != nil || h.ID(h.Current) == "" {
				t.Fatal(args, "killed after", delay, "left", h, err)
			}
			for _, id := range slices.DeleteFunc(h.IDs, func(id string) bool { return id == "" }) {
				found, err := store.ByID(id)
				if err != nil {
					t.Fatal(args, "killed after", delay, "left", err)
				}
				if !checked[id] {
					b.Host("test -s " + found.Kernel() + "; PATH=$PATH:/usr/sbin e2fsck -fn " + found.Disks()[0])
				}
				checked[id] = true
			}
		}
	}
	expect(t, versions(t, b, "small"), "*1")
	unnamed, _ := store.Unnamed()
	work, _ := os.ReadDir(filepath.Join(store.Dir, "work"))
	if work = slices.DeleteFunc(work, func(e os.DirEntry) bool { return !e.IsDir() }); len(checked) != 2 || len(unnamed)+len(work) > 0 {
		t.Error("saw", checked, "and gc left", unnamed, work)
	}
}
