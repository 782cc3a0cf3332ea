package receipt

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// A Selection is the paths that the user named, with all that is below them.
// A nil Selection has every path.
type Selection struct{ choices []*choice }

type choice struct {
	typed string
	// path is absolute, and glob is the same as a pattern, if it has wildcards.
	path, glob string
	used       bool
}

// Select reads paths as typed in dir. They are relative to dir, or to the
// project when dir is outside it. Wildcards work, since the shell cannot
// expand the names of files that are gone.
func (r *Receipt) Select(dir string, paths []string) *Selection {
	if len(paths) == 0 {
		return nil
	}
	project := resolved(r.Project)
	now, _ := r.Place(r.Project)
	then := func(path string) string { // The project may have been moved.
		if hostpath.Within(now, path) {
			return project + strings.TrimPrefix(path, now)
		}
		return path
	}
	if dir = then(resolved(dir)); !hostpath.Within(project, dir) {
		dir = project
	}
	s := &Selection{}
	for _, typed := range paths {
		c := &choice{typed: typed, path: filepath.Join(dir, typed)}
		if filepath.IsAbs(typed) {
			c.path = then(filepath.Clean(typed))
			for _, alias := range []string{r.Project, os.Getenv("PWD")} {
				if filepath.IsAbs(alias) && hostpath.Within(alias, c.path) && hostpath.Within(project, resolved(alias)) {
					c.path = resolved(alias) + strings.TrimPrefix(c.path, alias)
					break
				}
			}
		}
		if strings.ContainsAny(typed, "*?") {
			c.glob = c.path
			if !filepath.IsAbs(typed) {
				c.glob = path.Join(pathrule.Literal(dir), typed)
			}
		}
		s.choices = append(s.choices, c)
	}
	return s
}

// Has reports whether a path of a shared folder is selected.
func (s *Selection) Has(folder, name string) bool {
	if s == nil {
		return true
	}
	file, has := path.Join(folder, name), false
	for _, c := range s.choices {
		if hostpath.Within(c.path, file) || c.glob != "" && (doublestar.MatchUnvalidated(c.glob, file) || doublestar.MatchUnvalidated(c.glob+"/**", file)) {
			c.used, has = true, true
		}
	}
	return has
}

// Unused returns, as typed, the paths that Has has not found.
func (s *Selection) Unused() (unused []string) {
	if s == nil {
		return nil
	}
	for _, c := range s.choices {
		if !c.used {
			unused = append(unused, c.typed)
		}
	}
	return unused
}

// Mentions reports whether a path was typed with that name in it.
func (s *Selection) Mentions(name string) bool {
	return s != nil && slices.ContainsFunc(s.choices, func(c *choice) bool { return slices.Contains(strings.Split(c.path, "/"), name) })
}
