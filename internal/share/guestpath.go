package share

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// Git's files name each other by absolute paths, which the guest may have
// written. Those are looked up in the guest's view, so they reach nothing more.

// guestPath returns the absolute path at which the guest has a path of the folder.
func (f *folder) guestPath(name string) string { return path.Join(cmp.Or(f.Guest, f.Host), name) }

// locate returns the innermost folder that the guest has an absolute path in, or nil, and the path there.
func (s *Server) locate(guestPath string) (in *folder, name string) {
	for _, f := range s.folders {
		rest, ok := strings.CutPrefix(guestPath+"/", f.guestPath(".")+"/")
		if ok && (in == nil || len(f.guestPath(".")) > len(in.guestPath("."))) {
			in, name = f, path.Clean(rest)
		}
	}
	return in, name
}

// visit calls do with the spot at a guest's absolute path, if a file is there.
func (s *Server) visit(guestPath string, do func(*folder, *spot) error) error {
	f, name := s.locate(guestPath)
	if f == nil {
		return unix.ENOENT
	}
	at, err := f.find(name)
	if err != nil {
		return err
	}
	defer at.close()
	if !at.exists() {
		return unix.ENOENT
	}
	return do(f, at)
}

// text returns a small file that the guest can read, without the blanks around it, or "".
func (s *Server) text(guestPath string) (text string) {
	_ = s.visit(guestPath, func(f *folder, at *spot) error {
		data, _ := readSmall(f.source(at))
		text = strings.TrimSpace(string(data))
		return nil
	})
	return text
}

// A guestDir is what the guest sees below an absolute path. It follows no symlink.
type guestDir struct {
	server *Server
	path   string
}

// Open opens a regular file.
func (d guestDir) Open(name string) (file fs.File, err error) {
	err = d.server.visit(path.Join(d.path, name), func(f *folder, at *spot) error {
		opened, err := f.source(at).openFile(unix.O_RDONLY)
		if err == nil {
			file = opened
		}
		return err
	})
	return file, err
}

// Glob takes the place of a listing, which fs.Glob would otherwise ask Open for. Only a pattern's last name has wildcards.
func (d guestDir) Glob(pattern string) (names []string, err error) {
	dir, last := path.Split(pattern)
	err = d.server.visit(path.Join(d.path, dir), func(f *folder, at *spot) error {
		_, err := f.each(at, func(child *spot) error {
			matches, err := path.Match(last, child.name)
			if matches {
				names = append(names, dir+child.name)
			}
			return err
		})
		return err
	})
	return names, err
}
