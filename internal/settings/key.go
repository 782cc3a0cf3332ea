package settings

import (
	"slices"
	"strings"
	"time"
)

// A key is one setting: a flag, and a line in a file.
type key struct {
	name  string
	short string
	// arg names the flag's argument in the help. It is empty for a switch.
	arg    string
	usage  string
	scope  scope
	traits Trait
	field
}

// A scope says where a key is accepted. Files take every key but the user's own.
type scope int

const (
	everywhere scope = iota
	jobs             // a flag of job and watch only
	filesOnly
	userOnly // only in the user's own file
)

// A field stores a key's values.
type field struct {
	list bool
	// set parses text into s, and reports whether that gave the sandbox more
	// than s did. Relative paths start from base.
	set     func(s *Settings, text, base string) (widens bool, err error)
	differs func(a, b *Settings) bool
	assign  func(to, from *Settings)
}

// single is a field that holds the last value given.
func single[T comparable](at func(*Settings) *T, parse func(string) (T, error), wider func(old, next T) bool) field {
	f := field{
		differs: func(a, b *Settings) bool { return *at(a) != *at(b) },
		assign:  func(to, from *Settings) { *at(to) = *at(from) },
	}
	f.set = func(s *Settings, text, _ string) (bool, error) {
		next, err := parse(strings.TrimSpace(text))
		if err != nil {
			return false, err
		}
		old := *at(s)
		*at(s) = next
		return old != next && wider(old, next), nil
	}
	return f
}

// list is a field that gathers every value given, once each.
func list[T comparable](at func(*Settings) *[]T, parse func(string) (T, error), widens bool) field {
	return listBy(at, func(s *Settings, text, _ string) (bool, error) {
		item, err := parse(strings.TrimSpace(text))
		if err != nil {
			return false, err
		}
		return add(at(s), item) && widens, nil
	})
}

// listBy is a list that set adds to in a way of its own.
func listBy[T comparable](at func(*Settings) *[]T, set func(s *Settings, text, base string) (bool, error)) field {
	return field{
		list: true, set: set,
		differs: func(a, b *Settings) bool { return !slices.Equal(*at(a), *at(b)) },
		assign:  func(to, from *Settings) { *at(to) = *at(from) },
	}
}

func add[T comparable](items *[]T, item T) (added bool) {
	if slices.Contains(*items, item) {
		return false
	}
	*items = append(*items, item)
	return true
}

// commas lets one value of a list hold several items. A rule with a space is
// whole: its commas part methods.
func commas(f field) field {
	setOne := f.set
	f.set = func(s *Settings, text, base string) (widens bool, err error) {
		items := strings.Split(text, ",")
		if slices.ContainsFunc(items, func(item string) bool { return len(strings.Fields(item)) > 1 }) {
			items = []string{text}
		}
		for _, item := range items {
			wider, err := setOne(s, item, base)
			if err != nil {
				return false, err
			}
			widens = widens || wider
		}
		return widens, nil
	}
	return f
}

// opens is a switch that widens when it is turned on.
func opens(at func(*Settings) *bool) field {
	return single(at, parseBool, func(_, on bool) bool { return on })
}

// guards is a switch that widens when it is turned off.
func guards(at func(*Settings) *bool) field {
	return single(at, parseBool, func(_, on bool) bool { return !on })
}

// limit widens when it is raised, or lifted by zero.
func limit[T int | int64 | float64 | Size | time.Duration](at func(*Settings) *T, parse func(string) (T, error)) field {
	return single(at, parse, func(old, next T) bool { return old != 0 && (next == 0 || next > old) })
}

// The ways in which changing a text may widen.
func always(_, _ string) bool      { return true }
func never(_, _ string) bool       { return false }
func overrides(old, _ string) bool { return old != "" }
