package pathrule

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The guest can write git's lists of ignored files. All that they decide is whether
// a folder of dependencies is kept from the host. go-git's matcher has no bound on its time.

// maxStars bounds the time that one pattern takes, and maxMatched the bytes of patterns that one folder is held against.
const maxStars, maxMatched = 6, 2 << 20

var braces = strings.NewReplacer("{", `\{`, "}", `\}`)

// An ignoreList is one file of patterns, for the paths below a folder of the checkout.
type ignoreList struct{ dir, text string }

// verdict returns what the last pattern that matches a folder says of it, or else was.
func (l ignoreList) verdict(folder string, was bool) bool {
	name := strings.TrimPrefix(folder, l.dir+"/")
	for line := range strings.Lines(strings.TrimPrefix(l.text, "\ufeff")) {
		pattern, negated := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
		if pattern == "" || line[0] == '#' || strings.Count(pattern, "*") > maxStars {
			continue
		}
		pattern = braces.Replace(strings.TrimSuffix(pattern, "/"))
		subject := name
		if !strings.Contains(pattern, "/") {
			subject = path.Base(name)
		}
		// A pattern for all that is in the folder leaves git as little to see.
		if whole := strings.TrimSuffix(pattern, "/*"); whole != pattern && candidate(split(name)) != other {
			pattern = whole
		}
		if matches, _ := doublestar.Match(strings.TrimPrefix(pattern, "/"), subject); matches {
			was = !negated
		}
	}
	return was
}

// ignores reports whether git ignores a folder of the checkout at top, whose shared git directory is common.
func ignores(top, common, folder string) bool {
	lists := []ignoreList{{".", string(readSmall(excludesFile(common)))}, {".", string(readSmall(filepath.Join(common, "info/exclude")))}}
	dir, matched := ".", 0
	for name := range strings.SplitSeq(folder, "/") {
		lists = append(lists, ignoreList{dir, readIgnoreFile(filepath.Join(top, dir))})
		dir = path.Join(dir, name)
		ignored := false
		for _, l := range lists {
			if matched += len(l.text); matched > maxMatched {
				return false
			}
			ignored = l.verdict(dir, ignored)
		}
		if ignored {
			return true
		}
	}
	// Python's tools put this in the environments that they make.
	return strings.HasSuffix("\n"+strings.TrimSpace(readIgnoreFile(filepath.Join(top, folder))), "\n*")
}

// readIgnoreFile follows no link in a folder, as git does not.
func readIgnoreFile(dir string) string {
	file := filepath.Join(dir, ".gitignore")
	if _, err := os.Readlink(file); err == nil {
		return ""
	}
	return string(readSmall(file))
}

// excludesFile returns the user's own list.
func excludesFile(common string) string {
	home, _ := os.UserHomeDir()
	file := filepath.Join(home, ".config/git/ignore")
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		file = filepath.Join(dir, "git/ignore")
	}
	for _, config := range append(usersConfigs(), filepath.Join(common, "config")) {
		VisitGitConfig(readSmall(config), func(section, _, key, value string) {
			if section == "core" && key == "excludesfile" {
				file = absolute(filepath.Dir(common), value)
			}
		})
	}
	return file
}
