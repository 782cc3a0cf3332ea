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
