package event

import (
	"net/url"
	"strings"
)

// maxLink is more than any sign-in needs, and little enough to be stored and shown whole.
const maxLink = 4000

// ParseLink accepts an http or https address that reads to a person as it does to a browser:
// it is printable ASCII, and has no backslash and no user's name before its host.
func ParseLink(address string) (*url.URL, bool) {
	u, err := url.Parse(address)
	odd := strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
	if err != nil || odd || len(address) > maxLink {
		return nil, false
	}
	return u, (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil
}
