package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// maxDenials is the size of a settings file in which years of answers have gathered.
const maxDenials = 1 << 20

// Deny rules of Claude Code bind only its own tools, and a shell gets round them. As path rules they bind everything.

// AddDenials hides what a Claude Code settings file forbids to Read, and holds what it forbids to Edit.
// base is where its /paths start. It returns each rule that it has taken.
func (s *Settings) AddDenials(path, base string) (taken []string, err error) {
	content, err := textfile.Read(path, maxDenials)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		taken, err = s.addDenials(content, base)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the deny rules in %s: %w", path, err)
	}
	return taken, nil
}

func (s *Settings) addDenials(content []byte, base string) (taken []string, err error) {
	text, err := textfile.Decode(content)
	if err != nil || !strings.Contains(text, "deny") {
		return nil, err
	}
	var file struct{ Permissions struct{ Deny []string } }
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; mend the file", err)
	}
	s.Hide, s.Hold = slices.Clone(s.Hide), slices.Clone(s.Hold)
	for _, rule := range file.Permissions.Deny {
		tool, pattern, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(rule), ")"), "(")
		list := map[string]*[]string{"Read": &s.Hide, "Edit": &s.Hold, "Write": &s.Hold, "MultiEdit": &s.Hold}[tool]
		if list == nil || pattern == "" {
			continue
		}
		for _, glob := range s.denied(strings.TrimSpace(pattern), base) {
			// One for a whole folder would undo the sharing that the user has just asked for. Claude Code still obeys it.
			if pathrule.CheckPattern(glob) == nil && strings.Trim(glob, "/*") != "" {
				add(list, glob)
				add(&taken, rule)
			}
		}
	}
	return taken, nil
}

// denied returns the globs for one rule's pattern, which is as in .gitignore but for where it starts.
func (s *Settings) denied(pattern, base string) []string {
	home, _ := os.UserHomeDir()
	from := func(dir, rest string) []string {
		path := filepath.Join(dir, rest)
		globs := s.otherNames(path, true)
		for _, folder := range append([]Share{{Path: s.Project}}, s.Shares...) {
			globs = append(globs, pathrule.Remainders(path, hostpath.Resolved(folder.Path))...)
		}
		return globs
	}
	notes := s.Notes // a rule for another folder is no mistake
	defer func() { s.Notes = notes }()
	switch {
	case strings.HasPrefix(pattern, "//"):
		return from("/", pattern)
	case strings.HasPrefix(pattern, "~/"):
		return from(hostpath.Resolved(home), pattern[2:])
	case strings.HasPrefix(pattern, "/"): // people also write it for the project, and for a whole path
		return slices.Concat(from(hostpath.Resolved(base), pattern), from(s.Project, pattern), from("/", pattern))
	}
	if pattern = strings.TrimPrefix(pattern, "./"); strings.HasPrefix(pattern, "**/") || !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		return append([]string{pattern}, s.otherNames(pattern, true)...)
	}
	return from(filepath.Join(s.Project, s.Subfolder), pattern)
}
