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

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/wire"
)

// The limits on what is copied into each sandbox. Programs, which are often bundled, may be larger than other files.
const (
	maxFileSize    = 1 << 20
	maxProgramSize = 8 << 20
	maxTotalSize   = 32 << 20
	maxFiles       = 10_000
	maxDepth       = 12
)

// A copier gathers the user's own files for an agent, by their path in the guest.
type copier struct {
	agent   *Definition
	request Request
	vars    vars
	Setup
	files map[string]wire.File
	// moves are folders of the host, each with the guest's.
	moves [][2]string
	// visited holds the files whose imports have been brought.
	visited map[string]bool
	// own counts the moves that are the agent's own folders.
	own  int
	size int
	full bool
	err  error
}

func newCopier(d *Definition, r Request) *copier {
	c := &copier{agent: d, request: r, vars: projectVars(r.Settings.Project), files: map[string]wire.File{}, visited: map[string]bool{}}
	for _, pattern := range d.Copy {
		top := topFolder(pattern)
		if move := [2]string{c.hostPath(top), guestPath(top)}; top != "" && !slices.Contains(c.moves, move) {
			c.moves = append(c.moves, move)
		}
	}
	c.own = len(c.moves)
	return c
}

func (c *copier) copyAll() {
	if !filepath.IsAbs(c.request.Getenv("HOME")) {
		return
	}
	c.copyPlugins() // first, since the settings name their folders
	parts := map[string][][]string{}
	for _, pattern := range c.agent.Copy {
		pattern, keys := reference(pattern).split(c.vars)
		if len(keys) > 0 {
			parts[pattern] = append(parts[pattern], keys)
			continue
		}
		dir, base := path.Split(path.Clean(pattern))
		entries, _ := os.ReadDir(c.hostPath(dir))
		for _, entry := range entries {
			if matches, _ := path.Match(base, entry.Name()); matches {
				c.copyWhole(filepath.Join(c.hostPath(dir), entry.Name()), dir+entry.Name(), "", 0, "")
			}
		}
	}
	for name, wanted := range parts {
		c.copyParts(name, wanted)
	}
	c.removeSecrets()
}

// copyWhole is copy, and says so if anything came.
func (c *copier) copyWhole(host, name, within string, depth int, why string) (came bool) {
	before := len(c.files)
	c.copy(host, name, within, depth)
	if n := len(c.files) - before; n > 1 && why == "" {
		c.came(c.tilde(host), fmt.Sprintf("%d files", n))
	} else if n > 0 {
		c.came(c.tilde(host), why)
	}
	_, had := c.files[guestPath(name)]
	return had || len(c.files) > before
}

// copy takes a file or a tree. within is what links may not leave: where the
// last link led, or the skill or other subfolder that is being copied.
func (c *copier) copy(host, name, within string, depth int) {
	if _, has := c.files[guestPath(name)]; has || c.full || depth > maxDepth || isBulk(name) && depth > 0 {
		return
	}
	target, within, info, err := follow(host, within)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case c.isPrivate(name) || c.isPrivate(target) || hostpath.HoldsKeys(name):
		c.leave(c.tilde(host), "such a file holds credentials")
	case within != "" && c.isShared(host) && !slices.ContainsFunc(c.request.Shared, func(dir string) bool { return hostpath.Within(dir, hostpath.Resolved(target)) }):
		err = errors.New("it leads through a shared folder and out again, as a sandbox could have made it")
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
	case info.Mode().IsRegular():
		err = c.copyFile(c.source(name, target), info.Mode(), depth == 0)
	}
	if err != nil {
		c.warn(host, err)
	}
}

// isBulk reports whether a name is that of a folder that no agent reads whole.
func isBulk(name string) bool {
	return slices.Contains([]string{".git", "node_modules", ".venv", "__pycache__"}, strings.ToLower(path.Base(name)))
}

// isPrivate reports whether a name is that of a login or of a key.
func (c *copier) isPrivate(name string) bool {
	base := strings.ToLower(path.Base(name))
	names := []string{path.Base(c.agent.Login), ".env", ".netrc", ".npmrc", "auth.json", "oauth_creds.json", "token.json"}
	return slices.Contains(names, base) || strings.HasPrefix(base, ".env.") || strings.HasSuffix(base, "credentials.json")
}

func (c *copier) copyFile(from source, mode fs.FileMode, top bool) error {
	limit := int64(maxFileSize)
	if isCode(from.name) || mode&0o111 != 0 && path.Ext(from.name) == "" {
		limit = maxProgramSize
	}
	data, err := textfile.Read(from.host, limit)
	if err != nil {
		return err
	}
	// A plugin's settings may have had a token put in them. They are a stranger's, and bring in nothing.
	from.settled = !top && slices.Contains([]string{".mcp.json", "mcp.json", "gemini-extension.json"}, path.Base(from.name))
	if format := formatOf(from.name); (top || from.settled) && format != nil {
		d, err := format.parse(data)
		if err != nil { // it cannot be cleaned either
			return fmt.Errorf("it cannot be parsed: %w", err)
		}
		c.cleanSettings(from, d)
		if data, err = format.encode(d, data); err != nil {
			return err
		}
	} else if c.hasImports(from.name) {
		data = c.bringImports(from, data, 0)
	}
	if cleaned := removeTokens(data); !bytes.Equal(cleaned, data) {
		data = cleaned
		c.leave("a word in "+c.tilde(c.hostPath(from.name)), "it looks like a credential")
	}
	if err := c.add(wire.File{Path: guestPath(from.name), Data: data, Mode: uint32(mode.Perm() | 0o600)}); err != nil {
		return err
	}
	c.bringPackages(from, data)
	return nil
}

func (c *copier) add(file wire.File) error {
	if c.size += len(file.Data); c.size > maxTotalSize || len(c.files) >= maxFiles {
		c.full = true
		return fmt.Errorf("nor was anything after it, since the limit is %d files and %d MiB; narrow `copy` under [agents.%s]", maxFiles, maxTotalSize>>20, c.agent.Name)
	}
	c.files[file.Path] = file
	return nil
}

// copyParts takes some keys of a settings file whose others stay behind.
func (c *copier) copyParts(name string, wanted [][]string) {
	whole, from, err := c.read(name)
	d := document{}
	for _, keys := range wanted {
		if value := at(whole, keys...); value != nil {
			put(d, keys, value)
		}
	}
	if len(d) > 0 {
		c.came(c.tilde(c.hostPath(name)), "only "+strings.Join(keysOf(d), ", "))
		c.cleanSettings(from, d)
		file := wire.File{Path: guestPath(name), Mode: 0o600}
		if file.Data, err = formatOf(name).encode(d, nil); err == nil {
			err = c.add(file)
		}
	}
	if err != nil {
		c.warn(c.hostPath(name), err)
	}
}

// read parses a settings file of the user's. One that is not there is empty.
func (c *copier) read(name string) (document, source, error) {
	host, err := filepath.EvalSymlinks(c.hostPath(name))
	if errors.Is(err, fs.ErrNotExist) || formatOf(name) == nil {
		return nil, source{}, nil
	}
	data, err := textfile.Read(host, maxTotalSize)
	if err != nil {
		return nil, source{}, err
	}
	d, err := formatOf(name).parse(data)
	if err != nil {
		return nil, source{}, fmt.Errorf("it cannot be parsed: %w", err)
	}
	return d, c.source(name, host), nil
}

// removeSecrets takes the values that jetable knows out of every file.
func (c *copier) removeSecrets() {
	secrets := slices.Clone(c.request.Secrets)
	for _, s := range c.Secrets {
		if !s.Plain {
			secrets = append(secrets, s.Value)
		}
	}
	for _, secret := range slices.DeleteFunc(secrets, func(s string) bool { return len(s) < 8 }) {
		for name, file := range c.files {
			if bytes.IndexByte(file.Data, 0) >= 0 { // UTF-16 spells it otherwise
				if text, _ := textfile.Decode(file.Data); strings.Contains(text, secret) {
					file.Data = []byte(text)
				}
			}
			if bytes.Contains(file.Data, []byte(secret)) {
				file.Data = bytes.ReplaceAll(file.Data, []byte(secret), []byte(removed))
				c.files[name] = file
			}
		}
	}
}
