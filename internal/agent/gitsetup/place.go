package gitsetup

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// maxLinks is how many symlinks a system follows in one path.
const maxLinks = 40

// A place is where a path leads, by the user's own symlinks alone.
type place struct {
	path string
	// shared is the shared folder that the path enters, if any. Links are not followed from there on.
	shared string
}

// locate follows an absolute path one name at a time, until it ends or enters a shared folder.
func (h Host) locate(path string) place {
	at, names := "/", strings.Split(path, "/")
	for links := 0; ; {
		if h.isShared(at) {
			if rest := filepath.Join(names...); rest == "" || filepath.IsLocal(rest) {
				return place{filepath.Join(at, rest), at}
			}
			names = strings.Split(filepath.Join(names...), "/") // it leaves again at once
		}
		if len(names) == 0 {
			return place{path: at}
		}
		next := filepath.Join(at, names[0])
		names = names[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return place{}
		}
		if names = append(strings.Split(target, "/"), names...); filepath.IsAbs(target) {
			at = "/"
		}
	}
}

// isShared reports whether dir is one of the shared folders, under whatever name.
func (h Host) isShared(dir string) bool {
	info, err := os.Stat(dir)
	for _, shared := range h.Shared {
		if other, otherErr := os.Stat(shared); err == nil && otherErr == nil && os.SameFile(info, other) {
			return true
		}
	}
	return false
}

func (p place) read(limit int64) ([]byte, error) {
	if p.shared == "" {
		return textfile.Read(p.path, limit)
	}
	if _, err := os.Lstat(p.path); err != nil {
		return nil, fs.ErrNotExist
	}
	folder, err := nofollow.Open(p.shared)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	name, _ := filepath.Rel(p.shared, p.path)
	f, err := folder.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return nil, errors.New("it is in a shared folder, where only a plain file is read; put one in place of the link")
	}
	defer f.Close()
	return textfile.ReadOpen(f, limit)
}

// expand reads a path as git does in its settings.
func (h Host) expand(path string) string {
	path = strings.TrimPrefix(path, ":(optional)")
	first, rest, _ := strings.Cut(path, "/")
	switch {
	case first == "~":
		return h.env("HOME") + "/" + rest
	case strings.HasPrefix(first, "~"):
		if owner, err := user.Lookup(first[1:]); err == nil {
			return owner.HomeDir + "/" + rest
		}
	}
	return path
}

// gitDirs returns the paths that git would match a gitdir condition against. Each is in a shared folder,
// so a .git file cannot claim the settings that are meant for repositories elsewhere.
func (h Host) gitDirs() []string {
	top := h.Project
	if above, ok := pathrule.CheckoutOf(top); ok && h.locate(above).shared != "" {
		top = above
	}
	dotGit := filepath.Join(top, ".git")
	if dir := h.gitDirOf(top); dir != dotGit && h.locate(dir).shared != "" {
		return []string{h.locate(dir).path}
	}
	if typed := h.env("PWD"); typed != top && hostpath.Resolved(typed) == top {
		return []string{dotGit, filepath.Join(typed, ".git")}
	}
	return []string{dotGit}
}
