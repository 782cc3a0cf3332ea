package pathrule

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A folder of dependencies holds programs and paths for one platform, so the guest gets its own.
// That is for the user's convenience and protects nothing: the guest can edit what git ignores.

// A likeness is what a path's name says of it.
type likeness uint8

const (
	other        likeness = iota
	dependencies          // a package manager's
	environment           // Python's, unless the host has something else there
	envLike               // Python's, if the host has one there
)

func candidate(names []string) likeness {
	if len(names) == 0 {
		return other
	}
	switch name := names[len(names)-1]; name {
	case "node_modules", ".tox", ".nox", ".pixi", "__pypackages__":
		return dependencies
	case ".venv", "venv":
		return environment
	case "bundle":
		if len(names) > 1 && names[len(names)-2] == "vendor" {
			return dependencies
		}
	default:
		if strings.Contains(name, "env") {
			return envLike
		}
	}
	return other
}

// GuestTop returns the outermost guest-only path at or above p, or "".
func (s *Set) GuestTop(p string) string {
	if len(s.guestOnly) == 0 && !s.config.Dependencies {
		return ""
	}
	return s.guestTop(p, split(p))
}

func (s *Set) guestTop(p string, names []string) string {
	end, inGit := -1, s.config.GitDir
	for i, name := range names {
		if next := strings.IndexByte(p[end+1:], '/'); next < 0 {
			end = len(p)
		} else {
			end += 1 + next
		}
		if top := p[:end]; s.guestOnly.match(names[:i+1]) || !inGit && s.holdsDependencies(top, names[:i+1]) {
			if !s.hides(top, names[:i+1]) {
				return top
			}
		}
		inGit = inGit || strings.HasSuffix(name, ".git")
	}
	return ""
}

// IsDependencies reports whether p is the outermost guest-only path, and is so by default.
func (s *Set) IsDependencies(p string) bool {
	names := split(p)
	return candidate(names) != other && !s.guestOnly.match(names) && s.guestTop(p, names) == p
}

// KeepInGuest says that an earlier run of the sandbox took p for guest-only. It then stays so, whatever git says by now.
func (s *Set) KeepInGuest(p string) {
	if names := split(p); candidate(names) != other {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.own[strings.Join(names, "/")] = true
	}
}

// ExpectFile says that a file is about to be made at p, and reports whether that ends its being
// guest-only. A script that is called venv is the user's work, and no environment.
func (s *Set) ExpectFile(p string) bool {
	names := split(p)
	if candidate(names) != environment || !s.IsDependencies(p) {
		return false
	}
	beside, _ := os.ReadDir(filepath.Join(s.folder, filepath.Dir(p)))
	if slices.ContainsFunc(beside, func(e os.DirEntry) bool { return slices.Equal(split(e.Name()), names[len(names)-1:]) }) { // however it is spelled
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own[strings.Join(names, "/")] = false
	return true
}

// holdsDependencies decides once for a path, since its files cannot change sides while they are in use.
// But while nothing is there, git may yet be told to ignore it.
func (s *Set) holdsDependencies(p string, names []string) bool {
	like := candidate(names)
	if !s.config.Dependencies || like == other {
		return false
	}
	key := strings.Join(names, "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	own, decided := s.own[key]
	if decided || len(s.own) >= maxSurveyed {
		return own
	}
	for above := filepath.Dir(p); above != "."; above = filepath.Dir(above) {
		if _, err := os.Readlink(filepath.Join(s.folder, above)); err == nil { // it may lead out of the folder
			return false
		}
	}
	dir := filepath.Join(s.folder, p)
	_, err := os.Lstat(dir)
	if like == dependencies || like == environment && err != nil || slices.ContainsFunc([]string{"pyvenv.cfg", "conda-meta"}, func(mark string) bool {
		return exists(filepath.Join(dir, mark))
	}) {
		own = s.gitLeavesOut(dir)
	}
	if own || err == nil {
		s.own[key] = own
	}
	return own
}
