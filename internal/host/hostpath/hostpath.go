// Package hostpath answers small questions about this computer's paths. It
// follows symlinks, so what a guest may have written is for package nofollow.
package hostpath

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Exists reports whether path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Real returns the absolute path, with no symlink in it, of something that exists.
func Real(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Resolved returns path without symlinks, or as it is if it leads nowhere.
func Resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Within reports whether path is dir or is in it, by their names alone.
func Within(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// Under returns path relative to dir, if by their names it is dir or is in it.
func Under(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// Links returns the symlinks on the way to path, and on the way to what each of them names.
func Links(path string) []string {
	const most = 40 // that a system follows in one path
	return links(path, most)
}

func links(path string, hops int) (found []string) {
	for ; hops > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		found = append(append(found, path), links(filepath.Clean(target), hops-1)...)
	}
	return found
}

// LeadsThrough reports whether path, or the way to what it names, lies in one of the folders.
func LeadsThrough(dirs []string, path string) bool {
	ways := []string{path, Resolved(path)}
	for _, link := range Links(path) {
		ways = append(ways, filepath.Join(Resolved(filepath.Dir(link)), filepath.Base(link)))
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return slices.ContainsFunc(ways, func(way string) bool { return Within(dir, way) })
	})
}
