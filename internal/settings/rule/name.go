package rule

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Name returns a host name in the one form that rules are matched against:
// ASCII, lower case, with no final dot. It refuses what is not a host name,
// which includes whatever a resolver might read as an address, such as 127.1.
func Name(text string) (string, error) {
	name := strings.TrimSuffix(text, ".")
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		ascii, err := idna.Lookup.ToASCII(name)
		if err != nil {
			return "", errors.New("it is not a host name")
		}
		name = ascii
	}
	name = strings.ToLower(name)
	if name == "" {
		return "", errors.New("it names no host; write one, such as example.com")
	}
	if len(name) > 253 {
		return "", errors.New("a host name has at most 253 characters")
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > 63 {
			return "", errors.New("each part of a host name has 1 to 63 characters")
		}
		for _, c := range last {
			switch {
			case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '_':
			case c == '*':
				return "", errors.New("* may only be the whole first part of a name, as in *.example.com")
			case c == ',':
				return "", errors.New("a host name cannot hold a comma; give each host a rule of its own")
			default:
				return "", fmt.Errorf("a host name cannot hold %q", c)
			}
		}
	}
	if digits(last) || strings.HasPrefix(last, "0x") {
		return "", errors.New("it is neither a host name nor an IP address")
	}
	return name, nil
}

func digits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
