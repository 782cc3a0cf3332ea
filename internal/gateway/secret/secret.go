// Package secret finds the values that the gateway puts into requests: in a
// variable, in the system's keychain, in a file of the user's own, or from a
// command. No error that it returns holds a value.
package secret

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/host/textfile"
)

// MaxValue bounds a value, which must fit a header.
const MaxValue = 16 << 10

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
	value, err := textfile.Decode([]byte(value))
	if err != nil {
		return "", err
	}
	value = strings.TrimSpace(value)
	return value, CheckValue(value)
}
