package transfer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// maxLinks is as many as Linux follows in one path.
const maxLinks = 40

// open opens a folder of the host's, by way of no link that a guest could have made.
func (g Guest) open(dir string) (*nofollow.Folder, error) {
	dir, err := g.locate(dir)
	if err != nil {
		return nil, err
	}
	return nofollow.OpenResolved(dir)
}

// locate resolves the user's own links in a host path, and refuses those in a
// shared folder. Even one that stays inside could lead to a hidden file.
func (g Guest) locate(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	at, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		info, err := nofollow.Lstat(next)
		switch {
		case err != nil:
			return "", err
		case !info.IsSymlink():
			at = next
			continue
		case g.isShared(at):
			return "", fmt.Errorf("%q is a link in a shared folder, which a sandbox could have made; if you mean %q, name that", next, info.Target)
		case links == maxLinks:
			return "", fmt.Errorf("%s: %w", name, syscall.ELOOP)
		case filepath.IsAbs(info.Target):
			at = "/"
		}
		links, rest = links+1, append(strings.Split(info.Target, "/"), rest...)
	}
	return at, nil
}

// isShared reports whether dir, which has no link in it, is or lies in a folder that a sandbox sees.
func (g Guest) isShared(dir string) bool {
	shared := append([]string{g.Record().Project}, g.Record().Shared...)
	for _, other := range g.Others {
		shared = slices.Concat(shared, []string{other.Project}, other.Shared)
	}
	return slices.ContainsFunc(shared, func(folder string) bool {
		outer, err := os.Stat(folder)
		for above := dir; err == nil; above = filepath.Dir(above) {
			if info, err := os.Stat(above); err == nil && os.SameFile(info, outer) {
				return true
			}
			if above == "/" {
				break
			}
		}
		return false
	})
}
