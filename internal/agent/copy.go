package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/wire"
)

// The limits on what is copied into each sandbox.
const (
	maxFileSize  = 1 << 20
	maxTotalSize = 8 << 20
	maxFiles     = 2000
	maxDepth     = 12
)

// A copier gathers the user's own files for an agent, by their path in the guest.
type copier struct {
	agent    *Definition
	request  Request
	files    map[string]wire.File
	size     int
	full     bool
	warnings []string
}

func newCopier(d *Definition, r Request) *copier {
	return &copier{agent: d, request: r, files: map[string]wire.File{}}
}

// hostPath returns where the user keeps what the guest has at name.
func (c *copier) hostPath(name string) string {
	top, rest, _ := strings.Cut(name, "/")
	if variable, ok := c.agent.Moved[top]; ok && filepath.IsAbs(c.request.Getenv(variable)) {
		return filepath.Join(c.request.Getenv(variable), rest)
	}
	return filepath.Join(c.request.Getenv("HOME"), name)
}

func (c *copier) copyAll() {
	for _, pattern := range c.agent.Copy {
		dir, base := path.Split(path.Clean(pattern))
		host := c.hostPath(dir)
		entries, _ := os.ReadDir(host)
		for _, entry := range entries {
			if matches, _ := path.Match(base, entry.Name()); matches && filepath.IsAbs(host) {
				c.copy(filepath.Join(host, entry.Name()), dir+entry.Name(), "", 0)
			}
		}
	}
}

// copy takes a file or a tree. within is what links may not leave: where the
// last link led, or the skill or other subfolder that is being copied.
func (c *copier) copy(host, name, within string, depth int) {
	if c.full || depth > maxDepth || c.isPrivate(name) {
		return
	}
	target, within, info, err := follow(host, within)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case info.IsDir():
		if within == "" && depth > 0 { // it may be a clone, whose links are a stranger's
			if target, err = filepath.EvalSymlinks(target); err != nil {
				break
			}
			within = target
		}
		var entries []fs.DirEntry
		entries, err = os.ReadDir(target)
		for _, entry := range entries {
			c.copy(filepath.Join(target, entry.Name()), path.Join(name, entry.Name()), within, depth+1)
		}
	case info.Mode().IsRegular() && !c.isPrivate(target):
		err = c.copyFile(target, name, info.Mode(), depth == 0)
	}
	if err != nil {
		c.warn(host, err)
	}
}

func (c *copier) warn(host string, err error) {
	c.warnings = append(c.warnings, fmt.Sprintf("%s was not copied into the sandbox: %v", host, err))
}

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

// isPrivate reports whether a name is that of a login, of a key, or of bulk that no agent reads.
func (c *copier) isPrivate(name string) bool {
	base := strings.ToLower(path.Base(name))
	names := []string{path.Base(c.agent.Login), ".git", "node_modules", ".venv", "__pycache__", ".env", ".netrc", ".npmrc", "auth.json", "oauth_creds.json", "token.json"}
	return slices.Contains(names, base) || strings.HasPrefix(base, ".env.") || strings.HasSuffix(base, "credentials.json")
}

func (c *copier) copyFile(host, name string, mode fs.FileMode, top bool) error {
	data, err := textfile.Read(host, maxFileSize)
	if err != nil {
		return err
	}
	if c.size += len(data); c.size > maxTotalSize || len(c.files) >= maxFiles {
		c.full = true
		return fmt.Errorf("nor was anything after it, since the limit is %d files and %d MiB; narrow `copy` under [agents.%s]", maxFiles, maxTotalSize>>20, c.agent.Name)
	}
	if format := formatOf(name); top && format != nil {
		if data, err = c.cleanSettings(format, name, data); err != nil {
			return err
		}
	}
	for _, secret := range c.request.Secrets {
		if len(secret) < 8 {
			continue
		}
		if text, _ := textfile.Decode(data); strings.Contains(text, secret) && !bytes.Contains(data, []byte(secret)) {
			data = []byte(text) // UTF-16 spells it otherwise
		}
		data = bytes.ReplaceAll(data, []byte(secret), []byte("[removed by jetable]"))
	}
	c.files[guestPath(name)] = wire.File{Path: guestPath(name), Data: data, Mode: uint32(mode.Perm() | 0o600)}
	return nil
}
