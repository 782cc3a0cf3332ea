package settings

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// lookup finds a key whatever its letter case, and with _ for -.
func lookup(name string) (key, bool) {
	name = strings.ToLower(strings.NewReplacer("_", "-", " ", "-").Replace(name))
	if real, ok := aliases[name]; ok {
		name = real
	}
	all := keys()
	i := slices.IndexFunc(all, func(k key) bool { return k.name == name })
	if i < 0 {
		return key{}, false
	}
	return all[i], true
}

func unknownKey(name string) error {
	var names []string
	for _, k := range keys() {
		names = append(names, k.name)
	}
	return fmt.Errorf("unknown key %.60q; %s", name, Suggest(name, names))
}

// Suggest says which of the choices a misspelt word was meant to be, or else lists them.
func Suggest(word string, choices []string) string {
	word = strings.Map(unicode.ToLower, word[:min(len(word), 60)])
	best, least := "", len(word)/3+2
	for _, choice := range choices {
		d := distance(word, strings.ToLower(choice))
		if len(word) >= 3 && (strings.HasPrefix(choice, word) || strings.HasPrefix(word, choice)) {
			d = min(d, 2)
		}
		if d < least {
			best, least = choice, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "choose from " + strings.Join(choices, ", ")
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}

// IsKey reports whether a file may have a setting of this name.
func IsKey(name string) bool {
	_, known := lookup(name)
	return known
}
