//go:build linux && slow

package faults

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/drive"
)

// drives hold the home folder, with jetable's state, on the first, and the project on the last. They may be one.
type drives struct {
	all []*drive.Drive
	// options are those of the trial's mounts.
	options string
	// full are the drives that have been filled.
	full []*drive.Drive
	off  bool
}

func (d *drives) project() *drive.Drive { return d.all[len(d.all)-1] }

func (d *drives) newBox(t *testing.T) *box.Box {
	b := box.New(t)
	b.Project = filepath.Join(b.Home, "work", "project")
	return b
}

func (tr *trial) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

// format gives the trial empty drives. Without auto_da_alloc, ext4 is as ready as XFS to keep a rename and lose the content.
func (d *drives) format(tr *trial) {
	d.options, d.full = []string{"defaults", "noauto_da_alloc"}[tr.random.IntN(2)], nil
	for _, each := range d.all {
		tr.must(each.Format())
	}
	tr.t.Cleanup(func() {
		if killAll(); tr.t.Failed() { // go test -artifacts keeps the copy
			_ = exec.Command("cp", "-a", tr.Home, tr.t.ArtifactDir()).Run()
		}
		d.unmount(tr)
	})
	d.mount(tr)
	tr.must(os.MkdirAll(tr.Project, 0o755))
	tr.Behind(settings.Process, "")
}

func (d *drives) mount(tr *trial) {
	d.off = false
	for i, each := range d.all {
		tr.must(each.Mount([]string{tr.Home, filepath.Dir(tr.Project)}[i], d.options))
	}
}

func (d *drives) unmount(tr *trial) {
	if log, _ := os.ReadFile(filepath.Join(tr.Dirs().State, "crash.log")); len(log) > 0 {
		tr.t.Errorf("a supervisor crashed:\n%s", log)
	}
	box.Await(tr.t, "the drives to be let go", func() bool {
		killAll()
		return d.project().Unmount() == nil && d.all[0].Unmount() == nil
	})
}

// sync stands for the time that passes between two commands.
func (d *drives) sync(tr *trial) {
	for _, each := range d.all {
		tr.must(withFile(each.Dir, os.O_RDONLY, unix.Syncfs))
	}
}

func withFile(path string, flags int, do func(fd int) error) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(do(fd), unix.Close(fd))
}

func (d *drives) fail(tr *trial) {
	if tr.victim == power {
		d.cut(tr)
		return
	}
	d.full = [][]*drive.Drive{d.all, d.all[:1], {d.project()}}[tr.random.IntN(3)]
	for _, each := range d.full {
		fill(tr, each)
	}
}

// cut takes the power at once, or after the kernel has chosen to write something back.
func (d *drives) cut(tr *trial) {
	seed := tr.random.Uint64()
	d.off = true
	if tr.random.IntN(4) > 0 {
		for _, signal := range []unix.Signal{unix.SIGSTOP, unix.SIGKILL} { // so that none sees another die
			for _, p := range processes() {
				_ = unix.Kill(p.pid, signal)
			}
		}
		for _, each := range d.all {
			writeBack(tr, each)
		}
	}
	// While the drives go one after the other, nothing may act on a flush that the first only seemed to do.
	for _, p := range processes() {
		_ = unix.Kill(p.pid, unix.SIGSTOP)
	}
	for i, each := range d.all {
		tr.must(each.Cut(seed + uint64(i)))
	}
	killAll()
}

// writeBack does what the kernel may do at any moment, for the worst of reasons: it stores the
// project's files, or some, or only the names and sizes of all, or nothing.
func writeBack(tr *trial, d *drive.Drive) {
	how := []string{"nothing", "names", "some of the project", "the project"}[tr.random.IntN(4)]
	if tr.t.Logf("%s stores %s", filepath.Base(d.Dir), how); how == "nothing" {
		return
	}
	_ = filepath.WalkDir(tr.Project, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && how != "names" && (how == "the project" || tr.random.IntN(2) == 0) && onDrive(path, d) {
			_ = withFile(path, os.O_RDONLY, func(fd int) error {
				return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
			})
		}
		return nil
	})
	// This commits the file system's journal, and no other file's delayed content.
	tr.must(withFile(d.Dir, os.O_RDONLY, unix.Fsync))
}

func onDrive(path string, d *drive.Drive) bool {
	var file, root unix.Stat_t
	return unix.Stat(path, &file) == nil && unix.Stat(d.Dir, &root) == nil && file.Dev == root.Dev
}

// ended starts the computer again. A cut that was too late for the command still finds its writes in the cache.
func (d *drives) ended(tr *trial) {
	if tr.victim != power {
		return
	}
	if !d.off {
		d.cut(tr)
	}
	d.unmount(tr)
	d.mount(tr)
	const bootID = "/proc/sys/kernel/random/boot_id"
	id := filepath.Join(tr.t.TempDir(), "id")
	tr.must(errors.Join(os.WriteFile(id, []byte(rand.Text()+"\n"), 0o644), unix.Mount(id, bootID, "", unix.MS_BIND, "")))
	tr.t.Cleanup(func() { _ = unix.Unmount(bootID, unix.MNT_DETACH) })
}

// fill takes every free block, as another program might.
func fill(tr *trial, d *drive.Drive) {
	err := withFile(filepath.Join(d.Dir, "filler"), os.O_WRONLY|os.O_CREATE, func(fd int) error {
		_ = unix.Fallocate(fd, 0, 0, drive.Size) // which keeps what it got
		var st unix.Stat_t
		err := unix.Fstat(fd, &st)
		for end := st.Size; err == nil; end += 4096 {
			err = unix.Fallocate(fd, 0, end, 4096)
		}
		return err
	})
	if !errors.Is(err, unix.ENOSPC) {
		tr.t.Fatal("fill the drive:", err)
	}
}

// free takes back what fill took.
func (d *drives) free(tr *trial) {
	for _, each := range d.full {
		tr.must(os.Remove(filepath.Join(each.Dir, "filler")))
	}
	d.full = nil
	d.sync(tr)
}
