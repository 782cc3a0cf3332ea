package preset

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
)

// host is the computer whose configuration is read.
type host struct {
	root   string
	getenv func(string) string
	shared []string
}

func (h host) isOwn(path string) bool {
	return filepath.IsAbs(path) && !hostpath.LeadsThrough(h.shared, path)
}

func (h host) expand(text string) string { return os.Expand(text, h.getenv) }

func (h host) configHome() string { return cmp.Or(h.env("XDG_CONFIG_HOME"), h.home(".config")) }

// env returns the first of the variables that is set.
func (h host) env(names ...string) string {
	for _, name := range names {
		if value := h.getenv(name); value != "" {
			return value
		}
	}
	return ""
}

func (h host) system(path string) string { return filepath.Join(h.root, path) }

func (h host) home(path string) string { return filepath.Join(h.getenv("HOME"), path) }

// program returns the real path of a program in PATH, or "".
func (h host) program(name string) string {
	for _, dir := range filepath.SplitList(h.getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil && h.isOwn(dir) {
			path, _ := filepath.EvalSymlinks(filepath.Join(dir, name))
			return path
		}
	}
	return ""
}

// read returns a configuration file's text. One that cannot be opened says nothing, as to its
// package manager. One in another encoding may name a mirror, which must not be passed over.
func (p *Packages) read(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	data, _ := textfile.Read(path, 1<<20)
	text, err := textfile.Decode(data)
	if err != nil {
		p.err = fmt.Errorf("cannot read the package mirrors in %s: %w", path, err)
	}
	return text
}

// readINI merges files of key=value lines, later files winning. A key under
// [section] is returned as section.key, and an indented line continues a value.
func (p *Packages) readINI(paths ...string) map[string]string {
	values := map[string]string{}
	for _, path := range paths {
		var section, last string
		for line := range strings.Lines(p.read(path)) {
			text := strings.TrimSpace(line)
			name, value, assigns := strings.Cut(text, "=")
			switch {
			case text == "" || text[0] == '#' || text[0] == ';':
			case text[0] == '[':
				section, last = strings.Trim(text, "[]")+".", ""
			case last != "" && (line[0] == ' ' || line[0] == '\t') && (!assigns || strings.Contains(name, "://")):
				values[last] += " " + text
			case assigns:
				last = section + strings.TrimSpace(name)
				values[last] = strings.Trim(strings.TrimSpace(value), `"'`)
			}
		}
	}
	return values
}
