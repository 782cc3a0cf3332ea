package settings

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// StartFolder is the folder that the settings were loaded for.
func (s Settings) StartFolder() string { return filepath.Join(s.Project, s.Subfolder) }

// merge takes in the sources for a folder. If they ask for its whole repository, it begins
// again from the top of that, whose own file protects what is now shared.
func merge(d dirs.Dirs, folder string, flags *Flags, more []*File) (Settings, []*Untrusted, error) {
	s, widenings, err := mergeAt(d, []string{folder}, flags, more)
	if err != nil || !s.Repo {
		return s, widenings, err
	}
	top, ok := pathrule.CheckoutOf(folder)
	if !ok || top == folder {
		return s, widenings, nil
	}
	own := s
	if s, widenings, err = mergeAt(d, []string{top, folder}, flags, more); err != nil {
		return s, widenings, err
	}
	s.Subfolder, _ = filepath.Rel(top, folder)
	s.Hide = slices.Concat(s.Hide, below(s.Subfolder, folder, own.Hide))
	s.Hold = slices.Concat(s.Hold, below(s.Subfolder, folder, own.Hold))
	s.GuestOnly = slices.Concat(s.GuestOnly, below(s.Subfolder, folder, own.GuestOnly))
	if flags == nil || !slices.ContainsFunc(flags.entries, func(e entry) bool { return e.is("repo") }) {
		s.Notes = append(s.Notes, "sharing the whole repository, "+top)
	}
	return s, widenings, nil
}

// below rewrites for the top of the repository those of a subfolder's globs that start from it.
func below(subfolder, path string, globs []string) (moved []string) {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
	for _, glob := range globs {
		if glob = strings.TrimSpace(glob); strings.Contains(strings.TrimRight(glob, "/"), "/") {
			moved = append(moved, "/"+escape.Replace(subfolder)+"/"+strings.TrimLeft(strings.TrimPrefix(glob, path+"/"), "/"))
		}
	}
	return moved
}
