package pathrule

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// fold returns the one spelling of all the names that some file system takes for the same.
func fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		name = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) || unicode.Is(unicode.Variation_Selector, r) || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) {
				return -1 // HFS+ and ext4 skip these
			}
			return r
		}, name)
		name = norm.NFC.String(cases.Fold().String(strings.ToUpper(norm.NFD.String(name))))
	}
	return strings.ToLower(name)
}

// split returns the folded names in a path.
func split(p string) []string {
	if p == "." || p == "" {
		return nil
	}
	names := strings.Split(p, "/")
	for i, name := range names {
		name = fold(name)
		// Windows drives drop final dots and spaces, and have short names.
		if trimmed := strings.TrimRight(name, ". "); trimmed != "" {
			name = trimmed
		}
		if name == "git~1" {
			name = ".git"
		}
		names[i] = name
	}
	return names
}

// A glob is a folded pattern.
type glob struct {
	pattern string
	// anchored says that it matches from the folder's root, and not any one name.
	anchored bool
}

type globs []glob

// parseGlob reads a pattern, which may start with one of the folder's absolute paths.
func parseGlob(pattern string, roots ...string) (glob, error) {
	pattern = strings.TrimSpace(strings.TrimPrefix(pattern, "\ufeff"))
	for _, root := range roots {
		if rest, ok := strings.CutPrefix(pattern, root+"/"); ok {
			pattern = "/" + rest
			break
		}
	}
	anchored := strings.Contains(strings.TrimRight(pattern, "/"), "/")
	pattern = path.Clean(strings.TrimLeft(pattern, "/"))
	switch {
	case pattern == ".":
		return glob{}, errors.New("the pattern is empty or names the whole folder; name something in it")
	case pattern == ".." || strings.HasPrefix(pattern, "../") || strings.HasPrefix(pattern, "~/"):
		return glob{}, errors.New("the pattern leaves the shared folder; write it relative to the folder")
	case strings.HasPrefix(pattern, "!"):
		return glob{}, errors.New(`"!" does not negate here; use --show, or \! for the character`)
	case !doublestar.ValidatePattern(pattern):
		return glob{}, errors.New("write a pattern such as secrets/** or *.pem, with every [ and { closed, or escaped with a backslash")
	}
	return glob{strings.Join(split(pattern), "/"), anchored}, nil
}

// CheckPattern says why a pattern would be refused for any folder.
func CheckPattern(pattern string) error {
	_, err := parseGlob(pattern)
	return err
}

// cover reports whether a glob matches the path or a folder above it.
func (gs globs) cover(names []string) bool {
	for i := range names {
		if gs.match(names[:i+1]) {
			return true
		}
	}
	return false
}

// match reports whether a glob matches the path itself, which is not the root.
func (gs globs) match(names []string) bool {
	return slices.ContainsFunc(gs, func(g glob) bool {
		if g.anchored {
			return doublestar.MatchUnvalidated(g.pattern, strings.Join(names, "/"))
		}
		return doublestar.MatchUnvalidated(g.pattern, names[len(names)-1])
	})
}

// Covers reports whether one of a folder's patterns matches path or a folder
// above it. A bad pattern matches nothing, and is left for New to report.
func Covers(folder string, patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		g, err := parseGlob(pattern, folder)
		return err == nil && globs{g}.cover(split(path))
	})
}
