//go:build linux

package faults

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
)

// A smallDisk is a file system in memory, seen only in the tests' mount namespace. It has the
// projects, jetable's state, the temporary folder and the default image, which kept sandboxes link to.
type smallDisk string

const roomy = "size=4g,nr_inodes=1m"

func newSmallDisk(t *testing.T) smallDisk {
	d := smallDisk(t.TempDir())
	if err := unix.Mount("small", string(d), "tmpfs", 0, roomy); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Unmount(string(d), unix.MNT_DETACH) })
	t.Setenv("JETABLE_TEST_STORE", box.Store()) // which is otherwise in the temporary folder
	t.Setenv("TMPDIR", string(d))

	shared, own := dirs.Dirs{Data: filepath.Join(box.Store(), "jetable")}, dirs.Dirs{Data: filepath.Join(string(d), "jetable")}
	original, err := image.Store{Dir: shared.Images()}.Get(image.DefaultName)
	// Templates stay outside, since in such a file system even reading the holes in their memory would take space.
	err = errors.Join(err, os.MkdirAll(own.Images(), 0o700), os.Symlink(shared.Templates(), own.Templates()), os.Symlink(shared.CA(), own.CA()))
	if err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("cp", "-a", original.Dir, filepath.Join(shared.Images(), "names"), own.Images()).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return d
}

func (d smallDisk) newBox(t *testing.T) *box.Box {
	b := box.New(t)
	b.Env = append(b.Env, "XDG_DATA_HOME="+string(d))
	t.Cleanup(killAll)
	return b
}

// fail shrinks the disk to what is in use and a few blocks more, and may do the same for the number of files.
func (d smallDisk) fail(tr *trial) {
	spare, inodes := tr.random.Uint64N(4), tr.random.IntN(2) == 0
	var err error
	for range 10_000 { // it is refused if more was taken meanwhile
		var now unix.Statfs_t
		if err = unix.Statfs(string(d), &now); err != nil {
			break
		}
		limits := fmt.Sprintf("nr_blocks=%d", now.Blocks-now.Bfree+spare)
		if inodes {
			limits += fmt.Sprintf(",nr_inodes=%d", now.Files-now.Ffree+spare)
		}
		if err = d.remount(limits); err == nil {
			return
		}
	}
	tr.t.Fatal(err)
}

func (d smallDisk) ended(tr *trial) {
	if err := d.remount(roomy); err != nil {
		tr.t.Fatal(err)
	}
}

func (d smallDisk) remount(options string) error {
	return unix.Mount("small", string(d), "", unix.MS_REMOUNT, options)
}
