// Package secret finds the values that the gateway puts into requests: in a
// variable, in the system's keychain, in a file of the user's own, or from a
// command. No error that it returns holds a value.
package secret

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/rule"
)

// MaxValue bounds a value, which must fit a header.
const MaxValue = 16 << 10

// Parse reads VAR@HOST[,HOST...], where each HOST is a rule or a built-in preset.
func Parse(text string) (name string, hosts []string, err error) {
	name, list, found := strings.Cut(strings.TrimSpace(text), "@")
	if before, _, ok := strings.Cut(name, "="); ok {
		// What follows may be the value, so it is not repeated.
		return "", nil, fmt.Errorf("bad secret %.40s=...: a value on the command line would show in process lists; export it, or run `jetable secret set`, and write VAR@HOST", before)
	}
	if err := CheckName(name); err != nil {
		return "", nil, err
	}
	if !found || list == "" {
		return "", nil, fmt.Errorf("bad secret %s: it names no host; write %[1]s@HOST", name)
	}
	items := strings.Split(list, ",")
	if _, err := rule.Parse(list); err == nil {
		items = []string{list} // its commas are between methods
	}
	if hosts, err = rule.Expand(items, nil); err != nil {
		return "", nil, fmt.Errorf("bad host for the secret %s: %w", name, err)
	}
	return name, hosts, nil
}

// CheckName refuses what cannot be the name of a variable.
func CheckName(name string) error {
	odd := func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') }
	if name == "" || len(name) > 128 || strings.ContainsFunc(name, odd) || name[0] >= '0' && name[0] <= '9' {
		// It is not repeated: it may be a value, given by mistake.
		return errors.New("bad name for a secret: write a variable's name, such as GITHUB_TOKEN, and not its value")
	}
	return nil
}

// CheckValue refuses what cannot be sent in a header.
func CheckValue(value string) error {
	switch {
	case value == "":
		return errors.New("its value is empty")
	case len(value) > MaxValue:
		return fmt.Errorf("its value is longer than %d KiB", MaxValue>>10)
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }):
		return errors.New("its value has several lines or a control character, which no HTTP header can carry")
	}
	return nil
}

// clean drops what files, editors and commands put around a value.
func clean(value string) (string, error) {
	value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff"))
	return value, CheckValue(value)
}
