package settings

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/settings/devcontainer"
	"github.com/jetable/jetable/internal/settings/toolchain"
)

// adoptDevContainer takes in the project's devcontainer.json, unless one of its
// files or a flag names an image. All of it needs trust: it runs commands, and reads variables.
func (s *Settings) adoptDevContainer(files []*File, flags *Flags) ([]*Untrusted, error) {
	if s.Isolation.Has(HostFiles) {
		return nil, nil
	}
	isImage := func(e entry) bool { return e.is("image") }
	if flags != nil && slices.ContainsFunc(flags.entries, isImage) ||
		slices.ContainsFunc(files, func(f *File) bool { return f != nil && slices.ContainsFunc(f.entries, isImage) }) {
		return nil, nil
	}
	path, err := devcontainer.Find(s.Project, s.DevContainerName)
	if err != nil && s.DevContainerName == "" {
		s.Notes, err = append(s.Notes, err.Error()), nil
	}
	if path == "" {
		return nil, err
	}
	c, err := devcontainer.Read(s.Project, path)
	if err == nil {
		_, err = s.applyEntry(entry{name: "publish", values: c.Ports}, s.Project, false)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; mend it, or pass --image default to do without it", path, err)
	}
	s.GuestOnly = append(s.GuestOnly, c.GuestOnly()...)
	if s.DevContainer = c; c.Image != "" {
		s.Image = c.Image
	}
	if asks := c.Asks(); len(asks) > 0 {
		return []*Untrusted{{File: NewFile(path, c.Content), Asks: asks}}, nil
	}
	return nil, nil
}

// ProjectFiles returns the paths of a project's own files that may need trust, and at least one.
func ProjectFiles(project string) []string {
	others := devcontainer.All(project)
	for _, file := range toolchain.Read(project) {
		if len(file.Asks()) > 0 {
			others = append(others, file.Path)
		}
	}
	if file, err := findFile(project, ProjectFile); file == nil && err == nil && len(others) > 0 {
		return others
	}
	return append([]string{filepath.Join(project, ProjectFile)}, others...)
}

// ForeignAsks says what a file asks for, if it is one that a project keeps for other tools too.
func ForeignAsks(path string) (asks *Untrusted, err error) {
	dir := filepath.Dir(path)
	for _, project := range []string{dir, filepath.Dir(dir), filepath.Dir(filepath.Dir(dir))} {
		if slices.Contains(devcontainer.All(project), path) {
			c, err := devcontainer.Read(project, path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w; mend it, or pass --image default to do without it", path, err)
			}
			return &Untrusted{File: NewFile(path, c.Content), Asks: c.Asks()}, nil
		}
		for _, file := range toolchain.Read(project) {
			if file.Path == path {
				return &Untrusted{File: NewFile(path, file.Content), Asks: file.Asks()}, file.Err
			}
		}
	}
	return nil, nil
}
