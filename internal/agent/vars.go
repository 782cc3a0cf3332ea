package agent

import (
	"encoding/json"
	"strings"
	"unicode/utf16"
)

// vars hold the values of {placeholders}.
type vars map[string]string

func (v vars) fill(text string) string { return v.replace(text, func(s string) string { return s }) }

func (v vars) fillAll(texts []string) (filled []string) {
	for _, text := range texts {
		filled = append(filled, v.fill(text))
	}
	return filled
}

// fillQuoted is fill for placeholders inside the strings of JSON or TOML.
func (v vars) fillQuoted(text string) string {
	return v.replace(text, func(s string) string {
		quoted, _ := json.Marshal(s)
		return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "\x7f", `\u007f`)
	})
}

func (v vars) replace(text string, escape func(string) string) string {
	var pairs []string
	for name, value := range v {
		pairs = append(pairs, "{"+name+"}", escape(value))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// lacks reports whether text has a placeholder whose value is empty.
func (v vars) lacks(text string) bool {
	for name, value := range v {
		if value == "" && strings.Contains(text, "{"+name+"}") {
			return true
		}
	}
	return false
}

// projectVars also name a project's folder as Claude Code does.
func projectVars(project string) vars {
	slug := utf16.Encode([]rune(project))
	for i, r := range slug {
		if (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') {
			slug[i] = '-'
		}
	}
	return vars{"project": project, "project-slug": string(utf16.Decode(slug))}
}
