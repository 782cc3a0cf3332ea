package settings

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/settings/devcontainer"
)

// adoptDevContainer takes in the project's devcontainer.json, unless one of its
// files or a flag names an image. All of it needs trust: it runs commands, and reads variables.
func (s *Settings) adoptDevContainer(files []*File, flags *Flags) ([]*Untrusted, error) {
	path := devcontainer.Find(s.Project)
	if path == "" || s.Isolation.Has(HostFiles) {
		return nil, nil
	}
	isImage := func(e entry) bool { return e.is("image") }
	if flags != nil && slices.ContainsFunc(flags.entries, isImage) ||
		slices.ContainsFunc(files, func(f *File) bool { return f != nil && slices.ContainsFunc(f.entries, isImage) }) {
		return nil, nil
	}
	c, err := devcontainer.Read(s.Project, path)
	if err == nil {
		_, err = s.applyEntry(entry{name: "publish", values: c.Ports}, s.Project, false)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; mend it, or pass --image default to do without it", path, err)
	}
	if s.DevContainer = c; c.Image != "" {
		s.Image = c.Image
	}
	if asks := c.Asks(); len(asks) > 0 {
		return []*Untrusted{{File: NewFile(path, c.Content), Asks: asks}}, nil
	}
	return nil, nil
}

// ProjectFiles returns the paths of a project's own files of settings, and at least one.
func ProjectFiles(project string) []string {
	own, shared := filepath.Join(project, ProjectFile), devcontainer.Find(project)
	if shared == "" {
		return []string{own}
	}
	if file, err := findFile(project, ProjectFile); file == nil && err == nil {
		return []string{shared}
	}
	return []string{own, shared}
}

// ProjectOf returns the folder that a file of settings is for.
func ProjectOf(path string) string {
	dir := filepath.Dir(path)
	if devcontainer.Find(filepath.Dir(dir)) == path {
		return filepath.Dir(dir)
	}
	return dir
}
