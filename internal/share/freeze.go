package share

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// A frozen copy of the folders is served in place of the user's files, under the same rules:
//
//	files/PATH   each folder, at its own path. What is hidden, private or guest-only is there, and empty.
//	originals    an original for each file
const frozenFiles, frozenOriginals = "files", "originals"

// An original has what a copy cannot keep. The guest is shown it, or git would read every file again, and a saved machine drop its caches.
type original struct {
	Copy, Device, Inode uint64
	Changed             int64
}

// Freeze copies the folders that hold their writes into dir, and those within them.
func Freeze(folders []Folder, private []string, dir string) error {
	z := &freezer{root: filepath.Join(dir, frozenFiles), first: map[nofollow.ID]string{}}
	for _, f := range FrozenIn(folders, dir) {
		if f.Frozen == "" {
			continue
		}
		rules, err := RulesApart(f, folders, private...)
		if err == nil {
			err = z.copy(f.Host, rules)
		}
		if err != nil {
			return fmt.Errorf("cannot copy %s, to hold it still: %w; free some disk, or leave large folders out with --guest-only", f.Host, err)
		}
	}
	originals, err := z.finish()
	return errors.Join(err, os.WriteFile(filepath.Join(dir, frozenOriginals), originals, 0o600))
}

// FrozenIn returns the folders as they are served from what Freeze put in dir.
func FrozenIn(folders []Folder, dir string) []Folder {
	folders = slices.Clone(folders)
	for i, f := range folders {
		if !f.Plain && slices.ContainsFunc(folders, func(o Folder) bool { return !o.ReadOnly && !o.Plain && within(o.Host, f.Host) }) {
			folders[i].Frozen = dir
		}
	}
	return folders
}

// Files returns the folder from which the host's files are read.
func (f Folder) Files() string {
	if f.Frozen == "" {
		return f.Host
	}
	return filepath.Join(f.Frozen, frozenFiles, f.Host)
}

type freezer struct {
	root string
	// first is the copy of each file that has several names.
	first map[nofollow.ID]string
	made  []frozen
}

type frozen struct {
	path   string
	info   nofollow.Info
	linked bool // it is the user's own file, and is not to be touched
}

func (z *freezer) copy(host string, rules *pathrule.Set) error {
	from, err := nofollow.OpenResolved(host)
	if err != nil {
		return err
	}
	defer from.Close()
	var visit func(name string) error
	visit = func(name string) error {
		info, err := from.Lstat(name)
		if err != nil || !info.Exists {
			return nil //nolint:nilerr // The guest would not see it either.
		}
		hidden, f := name != "." && (rules.Hides(name) || rules.GuestTop(name) != ""), frozen{path: filepath.Join(z.root, host, name), info: info}
		switch {
		case info.IsDir():
			err = z.mkdir(f.path)
		case info.IsSymlink():
			err = os.Symlink(info.Target, f.path)
		case hidden:
			err = os.WriteFile(f.path, nil, 0o600)
		case info.IsFile():
			f.linked, err = z.copyFile(from, name, f)
		default: // A pipe or a socket belongs to this computer's kernel.
			return nil
		}
		if errors.Is(err, fs.ErrNotExist) { // It has just been deleted.
			return nil
		} else if z.made = append(z.made, f); err != nil || !info.IsDir() || hidden {
			return err
		}
		names, _ := from.Names(name)
		for _, child := range names {
			if err := visit(path.Join(name, child)); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(".")
}

// mkdir makes a folder and those above it. It follows no link that was copied, as one could be where case is ignored.
func (z *freezer) mkdir(dir string) error {
	if dir == z.root {
		return os.MkdirAll(dir, 0o700)
	} else if err := z.mkdir(filepath.Dir(dir)); err != nil {
		return err
	} else if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		return nil
	}
	return os.Mkdir(dir, 0o700)
}

func (z *freezer) copyFile(from *nofollow.Folder, name string, f frozen) (linked bool, err error) {
	if first := z.first[f.info.ID]; first != "" {
		return true, os.Link(first, f.path)
	} else if f.info.Links > 1 {
		z.first[f.info.ID] = f.path
	}
	file, err := from.OpenFile(name, os.O_RDONLY)
	if errors.Is(err, fs.ErrPermission) {
		return false, os.WriteFile(f.path, nil, 0o600)
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	// Most of a repository is in packs, which git never changes.
	if strings.HasSuffix(path.Dir(name), "objects/pack") && f.info.Mode&0o222 == 0 {
		if nofollow.Clone(f.path, file) {
			return false, nil
		} else if from.LinkOut(name, f.path) == nil {
			return true, nil
		}
	}
	if err := nofollow.CopyOut(f.path, file); err != nil || f.info.Size < 1<<20 {
		return false, err
	}
	made, err := os.Open(f.path)
	if err != nil {
		return false, err
	}
	defer made.Close()
	return false, disk.CheckRoom(made, 0)
}

// finish gives the copies their modes and times, the innermost first, and returns their originals.
func (z *freezer) finish() (originals []byte, err error) {
	root, err := nofollow.Open(z.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	slices.SortStableFunc(z.made, func(a, b frozen) int { return strings.Compare(b.path, a.path) })
	for _, f := range z.made {
		name := strings.TrimPrefix(strings.TrimPrefix(f.path, z.root), "/")
		if name == "" {
			name = "."
		}
		info, statErr := root.Lstat(name)
		if err = errors.Join(err, statErr); !f.linked {
			err = errors.Join(err, root.SetModTime(name, f.info.ModTime))
		}
		if !f.linked && !f.info.IsSymlink() {
			err = errors.Join(err, root.Chmod(name, f.info.Mode))
		}
		originals, _ = binary.Append(originals, binary.NativeEndian, original{info.ID.Inode, f.info.ID.Device, f.info.ID.Inode, f.info.Changed.UnixNano()})
	}
	return originals, err
}

// readOriginals returns those of a frozen copy, by the copies' inode numbers.
func readOriginals(dir string) (map[uint64]original, error) {
	data, err := os.ReadFile(filepath.Join(dir, frozenOriginals))
	if err != nil {
		return nil, err
	}
	all := make([]original, len(data)/binary.Size(original{}))
	err = binary.Read(bytes.NewReader(data), binary.NativeEndian, all)
	byCopy := make(map[uint64]original, len(all))
	for _, o := range all {
		byCopy[o.Copy] = o
	}
	return byCopy, err
}

// frozenAt returns where a frozen copy has a path of the host, or "".
func (s *Server) frozenAt(host string) string {
	for _, f := range s.cfg.Folders {
		if f.Frozen != "" {
			return Folder{Host: filepath.Join(hostpath.Resolved(filepath.Dir(host)), filepath.Base(host)), Frozen: f.Frozen}.Files()
		}
	}
	return ""
}

func (f *folder) openFrozen() (err error) {
	if !f.Review && !f.ReadOnly {
		return errors.New("a frozen copy cannot take writes")
	} else if f.copied, err = nofollow.Open(f.Files()); err == nil && f.server.originals == nil {
		f.server.originals, err = readOriginals(f.Frozen)
	}
	return err
}
