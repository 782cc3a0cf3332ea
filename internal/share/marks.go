package share

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/host/hostpath"
)

// A mark sets a folder of the host apart wherever it turns up in a shared
// folder. It goes by the inode, so no spelling or rename gets round it.
type mark uint8

const (
	unmarked mark = iota
	// covered is a folder that is shared in its own right, under its own rules.
	// Seen from above it is an empty mount point that cannot be changed.
	// Nor can a symlink on the way to a private folder, which has this mark too.
	covered
	// private is a folder of Config.Private, and is hidden.
	private
)

type fileID struct{ device, inode uint64 }

func idOf(st *unix.Stat_t) fileID { return fileID{deviceOf(st), st.Ino} }

func (s *Server) markFolders() error {
	s.marks = map[fileID]mark{}
	var st unix.Stat_t
	for _, f := range s.folders {
		if err := unix.Fstat(f.root, &st); err != nil {
			return err
		}
		if s.marks[idOf(&st)] = covered; f.Frozen != "" && unix.Stat(f.Host, &st) == nil { // a folder above it may not be frozen
			s.marks[idOf(&st)] = covered
		}
	}
	for _, path := range s.cfg.Private {
		if err := unix.Stat(path, &st); err == nil {
			s.marks[idOf(&st)] = private
		} else if !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("cannot keep %s from the sandbox: %w", path, err)
		}
		// By replacing a link on the way, the guest could lead the next jetable to settings of its own making.
		for _, link := range hostpath.Links(path) {
			if st, err := ownPlace(link).stat(); err == nil {
				s.marks[idOf(&st)] = covered
			}
			if frozen := s.frozenAt(link); frozen != "" && unix.Lstat(frozen, &st) == nil {
				s.marks[idOf(&st)] = covered
			}
		}
		if frozen := s.frozenAt(hostpath.Resolved(path)); frozen != "" && unix.Lstat(frozen, &st) == nil {
			s.marks[idOf(&st)] = private
		}
	}
	return nil
}

// enter opens an unmarked folder on the way to a file.
func (f *folder) enter(p place, path string) (int, error) {
	dir, err := p.openDir()
	if err != nil {
		return noDir, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(dir, &st); err != nil || f.server.marks[idOf(&st)] != unmarked {
		return noDir, errors.Join(unix.ENOENT, unix.Close(dir))
	}
	f.shortcuts.add(path, idOf(&st))
	return dir, nil
}
