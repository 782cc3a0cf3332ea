package settings

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
)

// SaveAllow adds rules to the project's file, keeping its comments, and trusts
// the result. It refuses a file that is not trusted as it stands, so that
// saving a rule never approves anything else. It returns the file's path.
func SaveAllow(d dirs.Dirs, project string, rules []string) (string, error) {
	f, err := findFile(project, ProjectFile)
	if err != nil {
		return "", err
	}
	mode := fs.FileMode(0o644)
	if f == nil {
		f = &File{Path: filepath.Join(project, ProjectFile)}
	} else if info, err := os.Stat(f.Path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := f.checkTrust(d); err != nil {
		return "", err
	}
	content := []byte(f.withAllow(rules))
	next, err := parseFile(f.Path, content)
	if err != nil {
		return "", fmt.Errorf("cannot add to allow in %s; add the rule there yourself, then run `jetable trust`", f.Path)
	}
	if _, err := new(Settings).apply(next); err != nil {
		return "", err
	}
	if err := disk.WriteFile(f.Path, content, mode); err != nil {
		return "", err
	}
	return f.Path, next.Trust(d)
}

// checkTrust judges the very content that was read, which a second reading might not be.
func (f *File) checkTrust(d dirs.Dirs) error {
	s, err := LoadUser(d)
	if err != nil {
		return err
	}
	asks, err := s.apply(f)
	if err != nil || len(asks) == 0 {
		return err
	}
	if trusted, err := f.trusted(d); err != nil || trusted {
		return err
	}
	return &Untrusted{File: f, Asks: asks}
}

func (f *File) withAllow(rules []string) string {
	var old entry
	if i := slices.IndexFunc(f.entries, func(e entry) bool { return e.is("allow") }); i >= 0 {
		old = f.entries[i]
	}
	all := slices.Clone(old.values)
	for _, r := range rules {
		add(&all, r)
	}
	quoted := make([]string, len(all))
	for i, r := range all {
		quoted[i] = strconv.Quote(r)
	}
	whole := "allow = [" + strings.Join(quoted, ", ") + "]\n"
	lines := strings.SplitAfter(f.Text, "\n")
	switch {
	case len(all) == len(old.values):
		return f.Text
	case old.end > 0:
		return f.Text[:old.end] + ", " + strings.Join(quoted[len(old.values):], ", ") + f.Text[old.end:]
	case old.line > 0:
		lines[old.line-1] = whole
		return strings.Join(lines, "")
	}
	// The top of the file is the one place that is sure to be outside every table.
	at := max(0, slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") }))
	return strings.Join(slices.Insert(lines, at, whole), "")
}
