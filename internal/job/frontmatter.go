package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/jetable/jetable/internal/settings"
)

const maxFrontMatter = 64 << 10

// readFrontMatter adds to settings the YAML between two lines of ---, or the
// TOML between two of +++, and returns the text after it.
func readFrontMatter(text string, chosen *settings.File) (string, error) {
	lines := strings.Split(text, "\n")
	start := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 {
		return text, nil
	}
	fence := strings.TrimSpace(lines[start])
	if fence != "---" && fence != "+++" {
		return text, nil
	}
	rest := lines[start+1:]
	length := slices.IndexFunc(rest, func(line string) bool { return strings.TrimRightFunc(line, unicode.IsSpace) == fence })
	first := slices.IndexFunc(rest, func(line string) bool { return strings.TrimSpace(line) != "" && line[0] != '#' })
	if first < 0 || first != length && !looksLikeSetting(rest[first]) {
		return text, nil // a rule across the page
	}
	if length < 0 {
		return "", fmt.Errorf("%s:%d: the front matter has no end; add a line of %s after the settings", chosen.Path, start+1, fence)
	}
	// The empty lines keep the numbers in messages those of the file.
	head := strings.Repeat("\n", start+1) + strings.Join(rest[:length], "\n") + "\n"
	body := strings.Join(rest[length+1:], "\n")
	switch {
	case len(head) > maxFrontMatter:
		return "", fmt.Errorf("%s: the front matter is larger than the limit of %d KiB; shorten it", chosen.Path, maxFrontMatter>>10)
	case fence == "+++":
		return body, chosen.ParseTOML(head)
	}
	return body, readYAML(head, chosen)
}

func looksLikeSetting(line string) bool {
	end := strings.IndexAny(line, ":=")
	return end > 0 && len(strings.Fields(line[:end])) <= 2 && !strings.HasPrefix(line[end:], "://")
}

func readYAML(head string, chosen *settings.File) error {
	lines := strings.Split(head, "\n")
	for i, line := range lines {
		lines[i] = tidy(line)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(lines, "\n")), &document); err != nil {
		return fmt.Errorf("%s: front matter: %s; write one `key: value` a line, and put a value that has @, * or : in quotes",
			chosen.Path, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return nil
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode {
		return fmt.Errorf("%s:%d: write each setting as `key: value`; for TOML put +++ around it, not ---", chosen.Path, root.Line)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(root.Content, 2) {
		key, value := pair[0], pair[1]
		values, ok := plainValues(value, strings.EqualFold(key.Value, "env"))
		switch {
		case seen[strings.ToLower(key.Value)]:
			return fmt.Errorf("%s:%d: %.60s is set twice; keep one", chosen.Path, key.Line, key.Value)
		case !ok:
			return fmt.Errorf("%s:%d: %.60s takes a value or a list of values", chosen.Path, key.Line, key.Value)
		}
		seen[strings.ToLower(key.Value)] = true
		chosen.Add(key.Line, key.Value, values...)
	}
	return nil
}

// tidy mends the spacing around a top-level key's colon, and quotes a check on
// one line: to YAML, the shell's `[ -f x ]` is a list, and `! grep x` has no `!`.
func tidy(line string) string {
	key, value, ok := strings.Cut(line, ":")
	if !ok || key == "" || !unicode.IsLetter(rune(key[0])) || strings.Contains(key, "=") {
		return line
	}
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	if value != "" && (strings.EqualFold(key, "check") && !strings.Contains(`"'|>`, value[:1]) || value[0] == '@') {
		value = strconv.Quote(value)
	}
	return key + ": " + value
}

// plainValues flattens a value, a list, or where pairs is set a table of variables.
func plainValues(node *yaml.Node, pairs bool) (values []string, ok bool) {
	items := node.Content
	if node.Kind == yaml.ScalarNode {
		items = []*yaml.Node{node}
	} else if node.Kind != yaml.SequenceNode && (node.Kind != yaml.MappingNode || !pairs) {
		return nil, false
	}
	for i, item := range items {
		switch {
		case item.Kind != yaml.ScalarNode:
			return nil, false
		case node.Kind == yaml.MappingNode && i%2 == 1:
			values[len(values)-1] += "=" + item.Value
		default:
			values = append(values, item.Value)
		}
	}
	return values, true
}
