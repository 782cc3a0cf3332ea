package vm

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/computer"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/pages"
)

// unpackedFile is a cache beside saved memory that has been copied. Each copy has a hard link to it, so all
// find the one file, and it goes with the last of them. The first machine to start fills it, and each maps it.
//
// It is never synced. So the memory is followed by the name of the boot in which that was written, and then by
// wantedAgain once a second machine has started. Without that, it is emptied when its one machine ends.
//
// Each machine holds a shared lock on it. Whoever changes the memory holds the exclusive one.
const (
	unpackedFile = "unpacked"
	wantedAgain  = "+"
)

// An unpacked is one machine's hold on that file. It may be nil.
type unpacked struct {
	file *os.File
	size int64
	left sync.Once
}

// offerUnpacked prepares saved memory for being copied. If it cannot, each copy unpacks its own.
func offerUnpacked(saved string) {
	if _, err := os.Stat(filepath.Join(saved, pagesFile)); err == nil {
		if f, err := os.OpenFile(filepath.Join(saved, unpackedFile), os.O_RDONLY|os.O_CREATE, 0o600); err == nil {
			_ = f.Close()
		}
	}
}

// joinUnpacked returns the memory in saved, open for reading. It returns nothing if that was never copied, or cannot be
// unpacked, as on a full disk: the machine then reads the pages itself, and reports any damage.
func joinUnpacked(ctx context.Context, saved string, size int64) (*unpacked, *os.File) {
	file, err := os.OpenFile(filepath.Join(saved, unpackedFile), os.O_RDWR, 0)
	if err != nil {
		return nil, nil
	}
	u := &unpacked{file: file, size: size}
	if u.join(ctx, filepath.Join(saved, pagesFile)) == nil {
		if base, err := os.Open(file.Name()); err == nil {
			return u, base
		}
	}
	_ = file.Close()
	return nil, nil
}

func (u *unpacked) join(ctx context.Context, index string) error {
	for filled := false; ctx.Err() == nil; {
		err := u.lock(syscall.LOCK_SH)
		if err == nil && u.ready() {
			if !filled {
				u.want()
			}
			return nil
		}
		if err == nil {
			_ = u.lock(syscall.LOCK_UN)
			err = u.lock(syscall.LOCK_EX)
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			time.Sleep(2 * time.Millisecond)
			continue
		}
		if err == nil && !u.ready() {
			filled, err = true, u.fill(ctx, index)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// nameIn links the file into a folder that ends with the machine. Its other names
// can all be removed while it is in use, and it would then take room that no quota counts.
func (u *unpacked) nameIn(dir string) {
	if u != nil {
		_ = os.Link(u.file.Name(), filepath.Join(dir, unpackedFile)) // or this file system has none
	}
}

func (u *unpacked) lock(how int) error { return syscall.Flock(int(u.file.Fd()), how|syscall.LOCK_NB) }

// trailer returns what follows the memory.
func (u *unpacked) trailer() string {
	text := make([]byte, 256)
	n, _ := u.file.ReadAt(text, u.size)
	return string(text[:n])
}

func bootLine() string { return computer.Boot() + "\n" }

func (u *unpacked) ready() bool {
	return computer.Boot() != "" && strings.HasPrefix(u.trailer(), bootLine())
}

func (u *unpacked) want() { _, _ = u.file.WriteAt([]byte(wantedAgain), u.size+int64(len(bootLine()))) }

func (u *unpacked) fill(ctx context.Context, index string) error {
	size, used, err := pages.Measure(index)
	if err != nil || size != u.size || computer.Boot() == "" {
		return errors.Join(err, errDamaged)
	}
	before, err := u.file.Stat()
	if err = errors.Join(err, u.file.Truncate(0), disk.CheckRoom(u.file, used)); err == nil {
		err = pages.Unpack(ctx, index, u.file)
	}
	if err == nil {
		_, err = u.file.WriteAt([]byte(bootLine()), u.size)
	}
	if err != nil {
		u.empty()
	} else if before.Size() > 0 {
		u.want()
	}
	return err
}

// empty leaves one byte, which shows that the file has been used.
func (u *unpacked) empty() { _ = u.file.Truncate(1) }

// leave is called once the machine has been killed.
func (u *unpacked) leave() {
	if u == nil {
		return
	}
	u.left.Do(func() {
		defer u.file.Close()
		var stat syscall.Stat_t
		if syscall.Fstat(int(u.file.Fd()), &stat) == nil && stat.Nlink > 0 && u.lock(syscall.LOCK_EX) == nil && !strings.HasSuffix(u.trailer(), wantedAgain) {
			u.empty()
		}
	})
}

// isUnpacked reports whether a machine would find the file at path filled.
func isUnpacked(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return (&unpacked{file: file, size: size}).ready()
}

// collectUnpacked empties those under root that no machine is using, and returns the bytes that they held.
func collectUnpacked(root string, dryRun bool) (freed int64) {
	seen := map[uint64]bool{}
	for _, path := range findUnpacked(root) {
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			continue
		}
		var stat syscall.Stat_t
		if u := (&unpacked{file: file}); u.lock(syscall.LOCK_EX) == nil && syscall.Fstat(int(file.Fd()), &stat) == nil && stat.Size > 1 && !seen[stat.Ino] {
			if freed, seen[stat.Ino] = freed+stat.Blocks*512, true; !dryRun {
				u.empty()
			}
		}
		_ = file.Close()
	}
	return freed
}

// findUnpacked looks only in machines' folders, and not in what else a sandbox keeps, which a guest may have written.
func findUnpacked(root string) (paths []string) {
	for _, dir := range []string{"*/machine/" + memoryDir, "*/snapshots/*/machine/" + memoryDir, "*/" + pastDir + "/*"} {
		found, _ := fs.Glob(os.DirFS(root), filepath.Join(dir, unpackedFile))
		for _, path := range found {
			paths = append(paths, filepath.Join(root, path))
		}
	}
	return paths
}
