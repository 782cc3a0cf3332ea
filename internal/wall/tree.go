package wall

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/wire"
)

// maxEntries bounds what an archive of empty files can take of the host's disk.
const maxEntries = 4_000_000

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

// Fill makes the tree from an image. The guest program reads the disk, in a
// process that has confined itself to those descriptors before it reads a byte.
func (t Tree) Fill(ctx context.Context, guest string, from image.Image) error {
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
	err = t.fill(bufio.NewReaderSize(archive, 256<<10), from.Size)
	cancel()
	if _ = reader.Wait(); err != nil && complaint.String() != "" {
		return errors.New(complaint.String())
	}
	return err
}

func (t Tree) fill(archive io.Reader, limit int64) error {
	work, err := disk.NewWorkDir(filepath.Join(filepath.Dir(t.Dir), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	if err := unpack(Tree{work.Path}.Files(), archive, limit); err != nil {
		return err
	}
	syscall.Sync() // much quicker than one file at a time
	return os.Rename(work.Path, t.Dir)
}

// unpack distrusts the archive, which a guest wrote. It writes only beneath
// dir, and makes no device, no set-id file and nothing that the user could not remove.
func unpack(dir string, archive io.Reader, limit int64) error {
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	// The walls mount here, so these are not the archive's to choose.
	if err := errors.Join(root.MkdirAll(wire.EnclosureShare[1:], 0o755), root.WriteFile(wire.EnclosureProgram[1:], nil, 0o644)); err != nil {
		return err
	}
	entries, buffer := tar.NewReader(archive), make([]byte, 256<<10)
	for range maxEntries {
		header, err := entries.Next()
		if err != nil {
			return fmt.Errorf("the files are cut short: %w", err)
		}
		if header.Name = path.Clean(header.Name); header.Name == "." {
			return nil
		}
		if limit -= header.Size; limit < 0 {
			return errors.New("the files are larger than their disk")
		}
		if hostpath.Within(wire.EnclosureDir[1:], header.Name) {
			continue
		}
		if err := unpackOne(root, header, entries, buffer); err != nil {
			return err
		}
	}
	return fmt.Errorf("there are over %d files", maxEntries)
}

func unpackOne(root *os.Root, header *tar.Header, content io.Reader, buffer []byte) error {
	mode := header.FileInfo().Mode()
	switch header.Typeflag {
	case tar.TypeDir:
		if err := root.Mkdir(header.Name, 0o700); err != nil {
			return err
		}
		return root.Chmod(header.Name, mode&(fs.ModePerm|fs.ModeSticky)|0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		return root.Link(header.Linkname, header.Name)
	case tar.TypeReg:
		f, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, buffer)
		// Python takes its compiled files as stale unless their sources keep their times.
		return errors.Join(err, f.Chmod(mode.Perm()|0o600), f.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
	}
	return nil
}

// pack writes the files as an archive in which all are root's.
func (t Tree) pack(w io.Writer) error {
	archive := tar.NewWriter(w)
	files := os.DirFS(t.Files())
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		link, _ := fs.ReadLink(files, name)
		header, err := tar.FileInfoHeader(info, link)
		if err != nil {
			return err
		}
		header.Name, header.Uid, header.Gid, header.Uname, header.Gname = name, 0, 0, "", ""
		if err := archive.WriteHeader(header); err != nil || !entry.Type().IsRegular() {
			return err
		}
		f, err := files.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.Copy(archive, f)
		return err
	})
	return errors.Join(err, archive.Close())
}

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
	if engine, err := os.ReadFile(t.importMark()); err == nil {
		_ = exec.Command(string(engine), "rmi", t.tag()).Run() // the user may have removed it
	}
	work, err := disk.NewWorkDir(filepath.Join(filepath.Dir(t.Dir), "work"))
	if err != nil {
		return err
	}
	defer work.Close()
	return os.Rename(t.Dir, filepath.Join(work.Path, "tree"))
}
