package event

import (
	"net/netip"
	"net/url"
	"strings"
)

// maxLink is more than any sign-in needs, and little enough to be stored and shown whole.
const maxLink = 4000

// ParseLink accepts an http or https address that reads to a person as it does to a browser:
// it is printable ASCII, has no backslash and no user's name before its host, and spells an IP address in the one plain way.
func ParseLink(address string) (*url.URL, bool) {
	u, err := url.Parse(address)
	odd := strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
	if err != nil || odd || len(address) > maxLink {
		return nil, false
	}
	host := strings.TrimSuffix(u.Hostname(), ".")
	last := host[strings.LastIndex(host, ".")+1:]
	_, noAddress := netip.ParseAddr(host)
	isNumber := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(strings.ToLower(last), "0x")
	plain := noAddress == nil || !isNumber && !strings.ContainsFunc(host, func(r rune) bool { return r > '~' })
	return u, (u.Scheme == "http" || u.Scheme == "https") && plain && u.User == nil
}
