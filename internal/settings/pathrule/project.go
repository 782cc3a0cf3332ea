package pathrule

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Projects reports whether part of a held file at p may reach the host at
// once. Git needs these files for a repository to work at all.
func (s *Set) Projects(p string) bool { return s.projection(p) != nil }

// Project returns what the host may have of the guest's version of a held file,
// given the host's own version (empty if it has none). out is nil when the
// host's file is to stay as it is. whole says that the two then mean the same,
// so that nothing is left to hold.
func (s *Set) Project(p string, host, guest []byte) (out []byte, whole bool) {
	project := s.projection(p)
	if project == nil || len(guest) > maxGitFile {
		return nil, false
	}
	if out, whole = project(host, guest); bytes.Equal(out, host) {
		return nil, whole
	}
	return out, whole
}

func (s *Set) projection(p string) func(host, guest []byte) ([]byte, bool) {
	names := split(p)
	if len(names) == 0 || s.config.Review || s.config.ReadOnly || s.hold.cover(names) || s.Of(p, File) != Held || toolReads(names, File) {
		return nil
	}
	if path.Base(p) == ".git" {
		return func(host, guest []byte) ([]byte, bool) { return whenNew(host, guest, s.pointsAtGitDir(p, guest)) }
	}
	s.mu.Lock()
	insides := s.insideGitDirs(names)
	s.mu.Unlock()
	if len(insides) == 0 {
		return nil
	}
	switch inside := insides[len(insides)-1]; {
	case slices.Contains(inside, "hooks"):
	case path.Base(p) == "config":
		return func(host, guest []byte) ([]byte, bool) { return s.projectConfig(path.Dir(p), host, guest) }
	case path.Base(p) == "commondir" && isRecordEntry(inside, "commondir"):
		return func(host, guest []byte) ([]byte, bool) { return whenNew(host, guest, string(guest) == "../..\n") }
	}
	return nil
}

// whenNew lets a harmless file through, but never in place of another.
func whenNew(host, guest []byte, harmless bool) ([]byte, bool) {
	if harmless && len(host) == 0 {
		return guest, true
	}
	return nil, len(host) > 0 && bytes.Equal(host, guest)
}

// pointsAtGitDir reports whether the .git file at p names a worktree's or a
// submodule's place in a git directory of this folder, where the rules hold.
func (s *Set) pointsAtGitDir(p string, content []byte) bool {
	target, ok := strings.CutPrefix(strings.TrimSuffix(string(content), "\n"), "gitdir: ")
	if !ok || !isPlain(target) || target != path.Clean(target) || target != strings.TrimSpace(target) || target[0] == '~' {
		return false
	}
	target = absolute(filepath.Join(s.folder, path.Dir(p)), target)
	key, ok := s.key(target)
	if !ok || resolve(target) != target {
		return false
	}
	// The .git must be in a folder above the file, or a symlink could later take that folder's place.
	above, inside, ok := strings.Cut("/"+key, "/.git/")
	names := strings.Split(inside, "/")
	owner, _ := s.key(filepath.Join(s.folder, path.Dir(p)))
	return ok && strings.HasPrefix("/"+owner+"/", above+"/") && len(names) >= 2 && (names[0] == "modules" || names[0] == "worktrees") &&
		s.admitWorktree(path.Dir(p), target)
}

// projectGitConfig edits the host's config until its safe settings are the
// guest's. No byte of the guest's file is copied: each setting is parsed,
// checked and written anew, so git cannot read it in another way than we did.
// allow has the last word on each.
func projectGitConfig(host, guest []byte, allow func(name setting) bool) ([]byte, bool) {
	ours, hostOK := parseGitConfig(host)
	theirs, guestOK := parseGitConfig(guest)
	if !hostOK || !guestOK {
		return nil, false
	}
	have, want := valuesOf(ours), valuesOf(theirs)
	replace := func(s setting) bool {
		name := s.name()
		if slices.Equal(have[name], want[name]) || s.key == "url" && len(have[name]) > 0 {
			return false // Where an existing remote leads is the user's to change.
		}
		return !slices.ContainsFunc(slices.Concat(have[name], want[name]), func(value string) bool {
			s.value = value
			return !s.isSafe()
		}) && allow(name)
	}
	decided := map[setting]bool{}
	for _, e := range slices.Concat(ours, theirs) {
		if _, ok := decided[e.name()]; !ok {
			decided[e.name()] = replace(e.setting)
		}
	}

	out := without(host, ours, func(e entry) bool { return decided[e.name()] })
	out = with(out, slices.DeleteFunc(theirs, func(e entry) bool { return !decided[e.name()] }))
	result, ok := parseGitConfig(out)
	for name, replaced := range decided {
		if replaced {
			have[name] = want[name]
		}
	}
	maps.DeleteFunc(have, func(_ setting, values []string) bool { return len(values) == 0 })
	if !ok || !maps.EqualFunc(valuesOf(result), have, slices.Equal) {
		return nil, false // The host's file is too odd to edit, as when it ends in a backslash.
	}
	return out, maps.EqualFunc(have, want, slices.Equal)
}

// without cuts entries from a config file, with the headers that this leaves bare.
func without(text []byte, entries []entry, cut func(entry) bool) []byte {
	needed := map[int]bool{}
	for _, e := range entries {
		needed[e.headerEnd] = needed[e.headerEnd] || !cut(e)
	}
	var out []byte
	at := 0
	for _, e := range entries {
		if !cut(e) {
			continue
		}
		if !needed[e.headerEnd] && e.headerStart >= at {
			out = append(out, text[at:e.headerStart]...)
			at = e.headerEnd
			if text[at] == '\n' && (len(out) == 0 || out[len(out)-1] == '\n') {
				at++
			}
		}
		out = append(out, bytes.TrimRight(text[at:e.start], " \t")...)
		at = e.end
	}
	return append(out, text[at:]...)
}

// with adds entries to a config file, each at the end of its section.
func with(text []byte, entries []entry) []byte {
	if len(entries) > 0 && len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	lines := map[string][]byte{}
	for _, e := range entries {
		lines[e.header()] = fmt.Appendf(lines[e.header()], "\t%s = %s\n", e.key, quoteValue(e.value))
	}
	present, _ := parseGitConfig(text)
	for _, e := range slices.Backward(present) {
		text = slices.Insert(text, e.end, lines[e.header()]...)
		delete(lines, e.header())
	}
	for _, e := range entries {
		if section, ok := lines[e.header()]; ok {
			text = append(append(text, e.header()...), section...)
			delete(lines, e.header())
		}
	}
	return text
}

func valuesOf(entries []entry) map[setting][]string {
	values := map[setting][]string{}
	for _, e := range entries {
		values[e.name()] = append(values[e.name()], e.value)
	}
	return values
}

// name returns the setting without its value.
func (s setting) name() setting {
	s.value = ""
	return s
}

func (s setting) header() string {
	if s.subsection == "" {
		return "[" + s.section + "]\n"
	}
	return "[" + s.section + ` "` + s.subsection + "\"]\n"
}

func quoteValue(value string) string {
	if strings.ContainsAny(value, "#; ") {
		return `"` + value + `"`
	}
	return value
}

// safeKeys are the settings that run nothing and that point git at no file.
// A section that ends in a dot has subsections.
var safeKeys = map[string][]string{
	"core": {"repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "precomposeunicode",
		"symlinks", "autocrlf", "eol", "sparsecheckout", "sparsecheckoutcone"},
	"extensions": {"objectformat", "refstorage", "worktreeconfig"},
	"branch.":    {"remote", "merge", "rebase"},
	"remote.":    {"url", "fetch", "tagopt", "prune"},
	"submodule.": {"url", "active"},
	"submodule":  {"active"},
	"init":       {"defaultbranch"},
	"pull":       {"rebase", "ff"},
	"push":       {"autosetupremote"},
	"lfs":        {"repositoryformatversion"},
}

func (s setting) isSafe() bool {
	section := s.section
	if s.subsection != "" {
		section += "."
	}
	switch {
	case !slices.Contains(safeKeys[section], s.key) || strings.Contains(s.section, ".") || !isPlain(s.value) || s.subsection != "" && !isPlain(s.subsection):
		return false
	case s.key == "url":
		return isSafeURL(s.value)
	case s.key == "remote" || s.section == "extensions":
		return !strings.ContainsAny(s.value, ":/") // a name, not an address
	case s.key == "fetch":
		// A fetch must not move the user's own branches.
		_, destination, _ := strings.Cut(s.value, ":")
		return strings.HasPrefix(destination, "refs/remotes/") || strings.HasPrefix(destination, "refs/tags/")
	}
	return true
}

// isPlain reports whether text needs no escape in a config file, and is no option to a program.
func isPlain(text string) bool {
	return text != "" && (text[0] != '-' || text == "--no-tags" || text == "--tags") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == '"' || r == '\\' || r == unicode.ReplacementChar })
}

// isSafeURL reports whether git would reach url without a remote helper, and
// without handing ssh an option or a shell anything.
func isSafeURL(url string) bool {
	if scheme, _, ok := strings.Cut(url, "://"); ok && !slices.Contains([]string{"https", "http", "ssh", "git", "file"}, scheme) {
		return false
	}
	return !strings.Contains(url, "::") && !strings.Contains(url, "@-") && !strings.Contains(url, "//-") && !strings.ContainsAny(url, "`$;|&<>()'%")
}
