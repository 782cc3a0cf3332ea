// Package rule reads the arguments of --allow and --deny, and says what they
// cover. Rules come from the user; the names, methods and paths that they are
// matched against come from the guest, and are distrusted.
//
//	[METHOD,... ] HOST [:PORT] [/PATH]
//
// HOST is a name, *.name, an IP address or a CIDR block. PORT is a number, a
// range or *.
package rule

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxLength bounds the text of one rule.
const maxLength = 2048

// A Rule covers some ports of some hosts, and perhaps only some HTTP requests to them.
type Rule struct {
	name     string // empty when block is set
	wildcard bool   // the rule covers what lies under name, and not name itself
	block    netip.Prefix
	low      uint16 // low and high are zero when the rule names no port
	high     uint16
	public   bool // naming the host does not vouch for its private addresses
	methods  []string
	path     []string // patterns for the first segments
}

// Parse reads one rule. Presets are not rules: see Expand.
func Parse(text string) (Rule, error) {
	if len(text) > maxLength {
		return Rule{}, fmt.Errorf("bad rule %.40q...: it is longer than %d bytes", text, maxLength)
	}
	r, err := parse(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if err != nil {
		return Rule{}, fmt.Errorf("bad rule %q: %w", text, err)
	}
	return r, nil
}

func parse(text string) (r Rule, err error) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return r, errors.New("it is empty; write a host, such as example.com")
	}
	if r.methods, err = parseMethods(words[:len(words)-1]); err != nil {
		return r, err
	}
	text = words[len(words)-1]

	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		switch strings.ToLower(scheme) {
		case "http":
			r.low, r.high = 80, 80
		case "https":
			r.low, r.high = 443, 443
		default:
			return r, errors.New("only http:// and https:// are understood; write HOST:PORT")
		}
		text = rest
	}
	if text, err = r.parseHost(text); err != nil {
		return r, err
	}
	port, path, _ := strings.Cut(text, "/")
	if port != "" {
		if r.low, r.high, err = parsePorts(strings.TrimPrefix(port, ":")); err != nil {
			return r, err
		}
		if p := strings.ToLower(path); p == "tcp" || p == "udp" {
			return r, fmt.Errorf("a port covers both TCP and UDP; leave out /%s", path)
		}
	}
	r.path, err = parsePath(path)
	return r, err
}

func parseMethods(words []string) ([]string, error) {
	known := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "PROPFIND", "REPORT"}
	methods := strings.FieldsFunc(strings.ToUpper(strings.Join(words, ",")), func(r rune) bool { return r == ',' || r == '|' })
	for _, m := range methods {
		if !slices.Contains(known, m) {
			return nil, errors.New("only HTTP methods, such as GET, may stand before the host; give each host a rule of its own")
		}
	}
	if len(methods) == 0 {
		return nil, nil
	}
	slices.Sort(methods)
	return slices.Compact(methods), nil
}

// parseHost reads the host at the start of text, and returns what follows it.
func (r *Rule) parseHost(text string) (rest string, err error) {
	host := text
	if inner, after, ok := strings.Cut(text, "]"); ok && text[0] == '[' {
		if host, rest = inner[1:], after; rest != "" && rest[0] != ':' && rest[0] != '/' {
			return "", errors.New("only :PORT or /PATH may follow an address")
		}
		if !r.parseBlock(host) {
			return "", errors.New("the brackets hold no IP address")
		}
		return rest, nil
	}
	if r.parseBlock(text) {
		return "", nil
	}
	if end := strings.IndexByte(text, ':'); end >= 0 && r.parseBlock(text[:end]) {
		return text[end:], nil
	}
	if end := strings.IndexAny(text, ":/"); end >= 0 {
		host, rest = text[:end], text[end:]
	}
	if r.parseBlock(host) {
		if len(rest) > 1 && rest[0] == '/' && digits(strings.SplitN(rest[1:], ":", 2)[0]) {
			return "", errors.New("a CIDR block has 0 to 32 bits, as in 10.0.0.0/8:443")
		}
		return rest, nil
	}
	if host == "*" {
		return "", errors.New("* is not a host; --open-network allows the public internet, and --offline nothing")
	}
	if strings.HasPrefix(host, ".") && len(host) > 1 {
		return "", fmt.Errorf("a name cannot start with a dot; for the names under it write %q", "*"+host)
	}
	host, r.wildcard = strings.CutPrefix(host, "*.")
	r.name, err = Name(host)
	return rest, err
}

func (r *Rule) parseBlock(text string) bool {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" {
		r.block = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
	} else if block, err := netip.ParsePrefix(text); err == nil && !block.Addr().Is4In6() {
		r.block = block.Masked()
	}
	return r.block.IsValid()
}

func parsePorts(text string) (low, high uint16, err error) {
	if text == "*" {
		return 1, 65535, nil
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	l, errLow := strconv.ParseUint(first, 10, 16)
	h, errHigh := strconv.ParseUint(last, 10, 16)
	if errLow != nil || errHigh != nil || l == 0 || h < l {
		return 0, 0, errors.New("a port is a number from 1 to 65535, a range such as 8000-8100, or *")
	}
	return uint16(l), uint16(h), nil
}

func parsePath(text string) ([]string, error) {
	if strings.ContainsAny(text, "?#") {
		return nil, errors.New("a rule cannot look at a query or a fragment; end it before the ? or #")
	}
	var path []string
	for segment := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' }) {
		segment, err := url.PathUnescape(segment)
		if err != nil || segment == "." || segment == ".." {
			return nil, errors.New("the path holds . or .. or a bad % escape; write it plainly")
		}
		path = append(path, segment)
	}
	// A path covers all that lies beneath it anyway.
	for len(path) > 0 && strings.Trim(path[len(path)-1], "*") == "" {
		path = path[:len(path)-1]
	}
	if slices.ContainsFunc(path, func(s string) bool { return strings.Contains(s, "**") }) {
		return nil, errors.New("** may only end a path; * stands for any part of one segment")
	}
	if len(path) == 0 {
		return nil, nil
	}
	return path, nil
}

// String spells the rule in a form that Parse reads back.
func (r Rule) String() string {
	var b strings.Builder
	if r.methods != nil {
		b.WriteString(strings.Join(r.methods, ",") + " ")
	}
	host := r.name
	switch {
	case r.wildcard:
		host = "*." + r.name
	case r.block.IsSingleIP():
		host = r.block.Addr().String()
	case r.block.IsValid():
		host = r.block.String()
	}
	// Brackets also keep a path from reading as the length of a block.
	if r.block.Addr().Is6() || r.block.IsValid() && r.path != nil && r.low == 0 {
		host = "[" + host + "]"
	}
	b.WriteString(host)
	switch {
	case r.low == 1 && r.high == 65535:
		b.WriteString(":*")
	case r.low != r.high:
		fmt.Fprintf(&b, ":%d-%d", r.low, r.high)
	case r.low != 0:
		fmt.Fprintf(&b, ":%d", r.low)
	}
	for _, segment := range r.path {
		b.WriteString("/" + strings.ReplaceAll(url.PathEscape(segment), "%2A", "*"))
	}
	if len(r.path) == 1 && r.low != 0 && (strings.EqualFold(r.path[0], "tcp") || strings.EqualFold(r.path[0], "udp")) {
		b.WriteString("/")
	}
	return b.String()
}
