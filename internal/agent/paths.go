package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/wire"
)

// elsewhere is where the guest has what the user keeps outside their home folder.
const elsewhere = ".jetable/host"

func guestPath(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(wire.Home, name)
}

// topFolder returns the agent's own folder that a name lies in, or "" for one that lies in the home folder itself.
func topFolder(name string) string {
	name, _, _ = strings.Cut(name, "#")
	parts := strings.Split(path.Clean(name), "/")
	depth := map[string]int{".config": 1, ".local": 2}[parts[0]] + 1
	if len(parts) <= depth {
		return ""
	}
	return path.Join(parts[:depth]...)
}

// hostPath returns where the user keeps what the guest has at name.
func (c *copier) hostPath(name string) string {
	name = path.Clean(name)
	if rest, ok := strings.CutPrefix(name, elsewhere); ok {
		return rest
	}
	for top, variable := range c.agent.Moved {
		variable, inner, _ := strings.Cut(variable, "/")
		if rest, ok := hostpath.Under(top, name); ok && filepath.IsAbs(c.request.Getenv(variable)) {
			return filepath.Join(c.request.Getenv(variable), inner, rest)
		}
	}
	return filepath.Join(c.request.Getenv("HOME"), name)
}

// nameOf is the reverse of hostPath.
func (c *copier) nameOf(host string) string {
	for _, move := range c.moves {
		if rest, ok := hostpath.Under(move[0], host); ok {
			return strings.TrimPrefix(path.Join(move[1], rest), wire.Home+"/")
		}
	}
	home := c.request.Getenv("HOME")
	for _, dir := range []string{home, hostpath.Resolved(home)} {
		if rest, ok := hostpath.Under(dir, host); ok {
			return rest
		}
	}
	return path.Join(elsewhere, host)
}

// tilde shortens a path for the user.
func (c *copier) tilde(host string) string {
	if rest, ok := hostpath.Under(c.request.Getenv("HOME"), host); ok {
		return "~/" + rest
	}
	return host
}

// absolute reads a path as a shell or an agent would. It returns "" for a relative one, unless dir is given.
func (c *copier) absolute(text, dir string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = "$HOME" + text[1:]
	}
	text = os.Expand(strings.TrimPrefix(text, "file://"), func(name string) string {
		for top, variable := range c.agent.Moved {
			if variable == name {
				return c.hostPath(top)
			}
		}
		if name == "HOME" {
			return c.request.Getenv(name)
		}
		return "\x00" // only the guest knows its value
	})
	if strings.Contains(text, "\x00") || text == "" || !filepath.IsAbs(text) && dir == "" {
		return ""
	} else if !filepath.IsAbs(text) {
		return filepath.Join(dir, text)
	}
	return filepath.Clean(text)
}

// isOwnFolder reports whether a path lies in one of the agent's folders.
func (c *copier) isOwnFolder(host string) bool {
	return slices.ContainsFunc(c.moves[:c.own], func(move [2]string) bool { return hostpath.Within(move[0], host) })
}

// isShared reports whether the way to a path leads through a folder that the guest has.
func (c *copier) isShared(host string) bool { return hostpath.LeadsThrough(c.request.Shared, host) }

// follow resolves links. One in the agent's own folder is the user's doing.
// What it leads to may be a repository that a sandbox has written to, so the
// links in there are followed only within it, or if they belong to root.
func follow(host, within string) (target, scope string, info fs.FileInfo, err error) {
	for range maxDepth {
		if info, err = os.Lstat(host); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return host, within, info, err
		}
		if target, err = readLink(host); err != nil {
			return "", "", nil, err
		}
		system := info.Sys().(*syscall.Stat_t).Uid == 0 && os.Getuid() != 0
		switch {
		case within == "" || system:
			within = target
		case strings.HasPrefix(host, target+"/"):
			return "", "", nil, errors.New("it links to a folder above itself")
		case !strings.HasPrefix(target, within+"/"):
			return "", "", nil, fmt.Errorf("it links out of %s; link to it straight from the agent's own folder", within)
		}
		host = target
	}
	return "", "", nil, syscall.ELOOP
}

// readLink returns where a link points, with the folders above that resolved.
func readLink(link string) (string, error) {
	target, err := os.Readlink(link)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(link) + "/" + target
	}
	dir, base := filepath.Split(strings.TrimRight(target, "/"))
	dir, err = filepath.EvalSymlinks(dir)
	return filepath.Join(dir, base), err
}
