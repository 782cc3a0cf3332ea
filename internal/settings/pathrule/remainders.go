package pathrule

import (
	"slices"
	"strings"
)

// Remainders returns, as patterns for the folder dir, what is left of one that starts above it.
// One that names the folder itself, or one above, leaves nothing.
func Remainders(pattern, dir string) []string {
	return remainders(strings.Split(strings.Trim(pattern, "/"), "/"), strings.Split(strings.Trim(dir, "/"), "/"))
}

// remainders returns what is left of a glob after each way in which its start matches the folders above.
func remainders(glob, above []string) (left []string) {
	switch {
	case len(glob) == 0:
	case len(above) == 0:
		left = []string{"/" + strings.Join(glob, "/")}
	case glob[0] == "**":
		left = slices.Concat(remainders(glob, above[1:]), remainders(glob[1:], above))
	case Covers("", glob[:1], above[0]):
		left = remainders(glob[1:], above[1:])
	}
	slices.Sort(left)
	return slices.Compact(left)
}
