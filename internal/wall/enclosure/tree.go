package enclosure

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/tarfile"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/wire"
)

// A Tree is a folder with a copy of an image's files. Sandboxes write to a layer above it.
type Tree struct {
	Dir string `json:"dir"`
}

func treesDir(d dirs.Dirs) string { return filepath.Join(d.Data, "trees-v1") }

// TreeOf returns the tree of an image, which may not exist yet.
func TreeOf(d dirs.Dirs, imageID string) Tree { return Tree{Dir: filepath.Join(treesDir(d), imageID)} }

// Trees returns those that exist, by their images' IDs.
func Trees(d dirs.Dirs) map[string]Tree {
	disk.SweepWorkDirs(filepath.Join(treesDir(d), "work"))
	trees := map[string]Tree{}
	entries, _ := os.ReadDir(treesDir(d))
	for _, entry := range entries {
		if tree := TreeOf(d, entry.Name()); tree.Exists() {
			trees[entry.Name()] = tree
		}
	}
	return trees
}

// Files is the root of the image's files.
func (t Tree) Files() string { return filepath.Join(t.Dir, "files") }

// Exists reports whether the tree is there, and so whole.
func (t Tree) Exists() bool {
	_, err := os.Stat(t.Files())
	return err == nil
}

// copyOut makes the tree from an image. The guest program reads the disk, in a
// process that has confined itself to those descriptors before it reads a byte.
func (t Tree) copyOut(ctx context.Context, guest string, from image.Image) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var complaint child.Tail
	reader := exec.CommandContext(ctx, guest, wire.RoleExport, strconv.Itoa(from.Layers))
	reader.Env, reader.Dir, reader.Stderr = []string{}, "/", &complaint
	for _, path := range from.Disks() {
		layer, err := os.Open(path)
		if err != nil {
			return err
		}
		defer layer.Close()
		reader.ExtraFiles = append(reader.ExtraFiles, layer)
	}
	archive, err := reader.StdoutPipe()
	if err == nil {
		err = child.Start(reader, syscall.SIGKILL)
	}
	if err != nil {
		return err
	}
	err = t.fill(ctx, bufio.NewReaderSize(archive, 256<<10), from.Size)
	cancel()
	if _ = reader.Wait(); err != nil && complaint.String() != "" {
		return errors.New(complaint.String())
	}
	return err
}

func (t Tree) fill(ctx context.Context, archive io.Reader, limit int64) error {
	work, err := disk.NewWorkDir(filepath.Join(filepath.Dir(t.Dir), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	if err := unpack(ctx, Tree{work.Path}.Files(), archive, limit); err != nil {
		return err
	}
	syscall.Sync() // much quicker than one file at a time
	return os.Rename(work.Path, t.Dir)
}

// unpack distrusts the archive, which a guest wrote. It makes nothing that the user could
// not read or remove. Files keep their times, or Python would take its compiled ones as stale.
func unpack(ctx context.Context, dir string, archive io.Reader, limit int64) error {
	if err := makeMountPoints(dir); err != nil {
		return err
	}
	whole := errors.New("the last entry")
	err := tarfile.UnpackDir(ctx, archive, dir, tarfile.Options{MaxBytes: limit, ExactModes: true, Filter: func(header *tar.Header) (bool, error) {
		if header.Name == "." {
			return false, whole
		}
		header.Mode |= 0o600
		return !hostpath.Within(wire.EnclosureDir[1:], header.Name), nil
	}})
	switch {
	case errors.Is(err, whole):
		return nil
	case errors.Is(err, tarfile.ErrTooLarge):
		return errors.New("the files are larger than their disk")
	case err == nil, errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the files are cut short")
	}
	return err
}

// makeMountPoints makes those of the walls, which are not an archive's to choose.
func makeMountPoints(dir string) error {
	return errors.Join(os.MkdirAll(dir+wire.EnclosureShare, 0o755), os.WriteFile(dir+wire.EnclosureProgram, nil, 0o644), os.Chmod(dir, 0o755))
}

// pack writes the files as an archive in which all are root's.
func (t Tree) pack(w io.Writer) error { return tarfile.PackDir(w, t.Files()) }

func (t Tree) lock(how int) (*os.File, error) {
	f, err := os.Open(t.Dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), how); err != nil {
		return nil, errors.Join(disk.ErrLocked, f.Close())
	}
	return f, nil
}

// hold keeps Remove from a tree until the sandbox has ended.
func (s *Sandbox) hold(t Tree) error {
	if t.Dir == "" {
		return nil
	}
	lock, err := t.lock(syscall.LOCK_SH)
	if err == nil {
		s.held = append(s.held, lock)
	}
	return err
}

// Remove removes the tree and the engine's copy of it. It returns disk.ErrLocked while a sandbox uses it.
func (t Tree) Remove() error {
	lock, err := t.lock(syscall.LOCK_EX | syscall.LOCK_NB)
	if err != nil {
		return err
	}
	defer lock.Close()
	if engine := t.Importer(); engine != "" {
		_ = exec.Command(engine, "rmi", t.Tag()).Run() // the user may have removed it
	}
	work, err := disk.NewWorkDir(filepath.Join(filepath.Dir(t.Dir), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	return os.Rename(t.Dir, filepath.Join(work.Path, "tree"))
}
