package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// slips match what a pattern would take literally, and so match nothing.
var slips = sync.OnceValue(func() (m struct{ variable, backslash, separator *regexp.Regexp }) {
	m.variable = regexp.MustCompile(`(^|/)(\$[A-Z_]+|%[A-Za-z_]+%)/|\$[{(]\w|^\$(PWD|HOME)$`)
	m.backslash = regexp.MustCompile(`\\[\pL\pN._]|[\pL\pN*]\\\*`)
	m.separator = regexp.MustCompile(`\\.|\{[^}]*\}|\[[^]]*\]|[,;\n]`)
	return m
})

// parsePattern keeps the text, since a rule is made only once its folder is known.
func parsePattern(text string) (string, error) {
	switch {
	case slips().variable.MatchString(text):
		return "", errors.New(`variables are not filled in; write the path from the project's folder, such as secrets/key, or \$ for the character`)
	case slips().backslash.MatchString(text):
		return "", errors.New("write / between folders; a backslash only escapes the next character")
	}
	for _, part := range readings(text) {
		if err := pathrule.CheckPattern(part); err != nil {
			return "", err
		}
	}
	return text, nil
}

// readings returns a pattern, and the ones in it if it is a list or still has its quotes.
func readings(text string) []string {
	all := []string{text}
	marked := slips().separator.ReplaceAllStringFunc(text, func(match string) string {
		if len(match) == 1 {
			return "\x00"
		}
		return match
	})
	for part := range strings.SplitSeq(marked, "\x00") {
		if part = strings.Trim(part, " \t\"'“”‘’"); part != "" {
			add(&all, part)
		}
	}
	return all
}

// settlePatterns adds what each pattern also means, once the shared folders are known.
func (s *Settings) settlePatterns() {
	for _, list := range []*[]string{&s.Hide, &s.Hold, &s.GuestOnly, &s.Show} {
		var settled []string
		for _, written := range *list {
			for _, pattern := range readings(written) {
				add(&settled, pattern)
				for _, other := range s.otherNames(pattern, list == &s.Hide || list == &s.Hold) {
					add(&settled, other)
				}
			}
		}
		*list = settled
	}
}

// otherNames returns the patterns by which the share knows what a pattern names through links.
// A sandbox may have made those in the project, so they count only for a rule that tightens.
func (s *Settings) otherNames(pattern string, tightens bool) (names []string) {
	var roots []string
	for _, folder := range append([]Share{{Path: s.Project}}, s.Shares...) {
		roots = append(roots, hostpath.Resolved(folder.Path))
	}
	fixed, rest := pattern, ""
	if strings.ContainsAny(pattern, `*?[{\`) {
		fixed, rest = doublestar.SplitPattern(pattern)
	}
	places := []string{filepath.Join(s.Project, fixed)}
	if filepath.IsAbs(pattern) {
		for dir := filepath.Clean(fixed); dir != "/"; dir = filepath.Dir(dir) {
			if target := hostpath.Resolved(dir); target != dir && slices.Contains(roots, target) && !hostpath.Within(target, dir) {
				names = append(names, target+strings.TrimPrefix(filepath.Clean(pattern), dir))
			}
		}
		places = append(places, fixed)
	}
	for _, place := range places {
		target := filepath.Join(hostpath.Resolved(filepath.Dir(place)), filepath.Base(place))
		if target = hostpath.Resolved(target); tightens && target != filepath.Clean(place) {
			names = append(names, s.inShares(filepath.Join(literal(target), rest))...)
		}
	}
	if words := strings.Fields(pattern); tightens && len(words) > 1 && !hostpath.Exists(places[0]) {
		if !slices.ContainsFunc(words, func(word string) bool { return !isGlob(word) && !hostpath.Exists(filepath.Join(s.Project, word)) }) {
			names = append(names, words...)
		}
	}
	inside := slices.ContainsFunc(roots, func(root string) bool { return hostpath.Within(root, pattern) })
	if filepath.IsAbs(pattern) && len(names) == 0 && !inside && strings.Count(fixed, "/") > 1 && hostpath.Exists(fixed) && !hostpath.Exists(places[0]) {
		s.Notes = append(s.Notes, fmt.Sprintf("%q lies in no shared folder, so the rule for it does nothing", pattern))
	}
	return slices.DeleteFunc(names, func(name string) bool { return pathrule.CheckPattern(name) != nil })
}

// literal escapes the last name of a path.
func literal(path string) string {
	dir, name := filepath.Split(path)
	return dir + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(name)
}
