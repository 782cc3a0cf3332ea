package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/settings"
)

const (
	maxFrontMatter = 64 << 10
	// maxTitle is how many lines of text may stand above what is then taken for misplaced front matter.
	maxTitle = 3
)

// readFrontMatter adds to settings the YAML between two lines of ---, or the
// TOML between two of +++, and returns the text after it. Settings that are
// nearly so are refused: as prose they would lose their limits in silence.
func readFrontMatter(text string, chosen *settings.File) (string, error) {
	lines := strings.Split(text, "\n")
	start := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 {
		return text, nil
	}
	fence := fenceOf(lines[start])
	if fence != '-' && fence != '+' {
		return text, checkProse(lines, chosen.Path)
	}
	rest := lines[start+1:]
	length := slices.IndexFunc(rest, func(line string) bool { return fenceOf(line) == fence && line[0] != ' ' && line[0] != '\t' })
	first := slices.IndexFunc(rest, func(line string) bool { return !isRemark(line) })
	if first < 0 || first != length && !looksLikeSetting(rest[first]) && !slices.ContainsFunc(rest[:max(length, min(first+2, len(rest)))], isSetting) {
		return text, nil // a rule across the page
	}
	if length < 0 {
		return "", fmt.Errorf("%s:%d: the front matter has no end; add a line of %s after the settings", chosen.Path, start+1, strings.Repeat(string(fence), 3))
	}
	// The empty lines keep the numbers in messages those of the file.
	head := strings.Repeat("\n", start+1) + strings.Join(rest[:length], "\n") + "\n"
	body := strings.Join(rest[length+1:], "\n")
	switch {
	case len(head) > maxFrontMatter:
		return "", fmt.Errorf("%s: the front matter is larger than the limit of %d KiB; shorten it", chosen.Path, maxFrontMatter>>10)
	case fence == '+':
		return body, chosen.ParseTOML(head)
	}
	return body, readYAML(head, chosen)
}

// fenceOf returns '-' or '+' for a line of those, as typed or as an editor has made them, '`' for another kind of fence, and else 0.
func fenceOf(line string) rune {
	line = strings.Join(strings.Fields(strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(line), "yaml"), "toml")), "")
	switch {
	case len(line) < 2:
		return 0
	case strings.Trim(line, "-–—") == "":
		return '-'
	case strings.Trim(line, "+") == "":
		return '+'
	case strings.Trim(line, "`~=_*") == "":
		return '`'
	}
	return 0
}

func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || strings.HasPrefix(line, "<!--")
}

func looksLikeSetting(line string) bool {
	end := strings.IndexAny(line, ":=")
	return end > 0 && len(strings.Fields(line[:end])) <= 2 && !strings.HasPrefix(line[end:], "://")
}

// isSetting reports whether a line has one of jetable's keys and a value, with or without a sign between them.
func isSetting(line string) bool {
	line = strings.TrimLeft(line, " \t-*")
	if end := strings.IndexAny(line, ":="); end > 0 && settings.IsKey(strings.TrimSpace(line[:end])) {
		return true
	}
	words := strings.Fields(line)
	return len(words) == 2 && settings.IsKey(words[0]) && (words[0] == strings.ToLower(words[0]) || strings.ContainsAny(words[1], "0123456789"))
}

// checkProse refuses settings near the top that have a title above them, or lack a fence.
func checkProse(lines []string, path string) error {
	above, fenced := 0, false
	for i, line := range lines {
		switch closed := slices.ContainsFunc(lines[i+1:min(i+12, len(lines))], func(line string) bool { return fenceOf(line) != 0 }); {
		case isRemark(line):
		case fenceOf(line) != 0:
			fenced = fenceOf(line) != '`' || above == 0
		case isSetting(line) && (fenced && closed || above == 0 && isLimit(line) || above == 0 && closed && line == strings.ToLower(line)):
			return fmt.Errorf("%s:%d: this looks like a setting, and is not in front matter; put the settings first in the file, between two lines of ---, or reword the line", path, i+1)
		case !fenced || !looksLikeSetting(line):
			if above++; above > maxTitle {
				return nil
			}
		}
	}
	return nil
}

// isLimit reports whether a setting's line ends in a figure or a truth, as prose seldom does.
func isLimit(line string) bool {
	words := strings.Fields(strings.NewReplacer(":", " ", "=", " ").Replace(strings.TrimLeft(line, " \t-*")))
	return len(words) == 2 && (strings.ContainsAny(words[1][:1], "0123456789$") || words[1] == "true")
}
