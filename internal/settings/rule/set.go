package rule

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A Target is where the guest wants to go: a name as Name returns it, or an address.
type Target struct {
	Name string
	Addr netip.Addr
	Port uint16
	UDP  bool
}

// Host is the target's name, or else its address.
func (t Target) Host() string {
	if t.Name != "" {
		return t.Name
	}
	return t.Addr.String()
}

// String is HOST:PORT.
func (t Target) String() string { return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port))) }

// Rule is the shortest rule that covers t.
func (t Target) Rule() string {
	if t.Name != "" && t.web() {
		return t.Name
	}
	return t.String()
}

func (t Target) web() bool { return !t.UDP && (t.Port == 80 || t.Port == 443) }

// CoversHost reports whether r is about t's host, on whichever port.
func (r Rule) CoversHost(t Target) bool {
	switch {
	case r.block.IsValid():
		return r.block.Contains(t.Addr)
	case r.wildcard:
		under, ok := strings.CutSuffix(t.Name, r.name)
		return ok && strings.HasSuffix(under, ".")
	}
	return t.Name == r.name
}

// Covers reports whether r, as an allow rule, is about t.
func (r Rule) Covers(t Target) bool {
	if r.low == 0 {
		return t.web() && r.CoversHost(t)
	}
	return r.low <= t.Port && t.Port <= r.high && r.CoversHost(t)
}

// forbids is Covers for a deny rule, where no port means every port.
func (r Rule) forbids(t Target) bool { return r.low == 0 && r.CoversHost(t) || r.Covers(t) }

// PerRequest reports whether r has methods or a path.
func (r Rule) PerRequest() bool { return r.methods != nil || r.path != nil }

// IsBlock reports whether r is about addresses, and not names.
func (r Rule) IsBlock() bool { return r.block.IsValid() }

// HasPort reports whether r names its ports.
func (r Rule) HasPort() bool { return r.low != 0 }

// DownloadOnly narrows r to GET and HEAD, unless it names its methods.
func (r Rule) DownloadOnly() Rule {
	if r.methods == nil {
		r.methods = []string{"GET"}
	}
	return r
}

// Downloads reports whether r is about GET.
func (r Rule) Downloads() bool { return r.methods == nil || slices.Contains(r.methods, "GET") }

// IsOneHost reports whether r has no wildcard.
func (r Rule) IsOneHost() bool { return !r.wildcard }

// PublicOnly returns r as a rule that makes no Verdict Exact. String does not show it.
func (r Rule) PublicOnly() Rule {
	r.public = true
	return r
}

// A Set is all the rules of a sandbox. The zero Set allows nothing.
type Set struct {
	Allow, Deny []Rule
	// Open allows whatever Deny does not cover, as a wildcard would.
	Open bool
}

// A Verdict is what a Set says of a connection.
type Verdict struct {
	Allowed bool
	// Exact is set when a rule names the very host, or holds its address.
	Exact bool
	// PerRequest is set when only some HTTP requests are allowed: see Set.Request.
	PerRequest bool
	// DeniedBy is the deny rule that refused, if one did.
	DeniedBy string
}

// Connection decides whether t may be reached. Deny wins.
func (s Set) Connection(t Target) Verdict {
	var v Verdict
	for _, r := range s.Deny {
		if !r.forbids(t) {
			continue
		}
		if !r.PerRequest() {
			return Verdict{DeniedBy: r.String()}
		}
		// With no port, a rule about requests leaves SSH and the like alone.
		v.PerRequest = v.PerRequest || r.Covers(t)
	}
	whole := s.Open
	for _, r := range s.Allow {
		if r.Covers(t) {
			v.Allowed = true
			v.Exact = v.Exact || !r.wildcard && !r.public
			whole = whole || !r.PerRequest()
		}
	}
	v.Allowed = v.Allowed || whole
	v.PerRequest = v.PerRequest || !whole
	if !v.Allowed || v.PerRequest && t.UDP {
		return Verdict{}
	}
	return v
}

// NamesAddress reports whether an allow rule covers t's address with a block
// that lies inside within. A rule for 0.0.0.0/0 does not name loopback.
func (s Set) NamesAddress(t Target, within netip.Prefix) bool {
	for _, r := range s.Allow {
		if r.block.IsValid() && r.block.Bits() >= within.Bits() && r.Covers(t) {
			return true
		}
	}
	return false
}

// holds reports whether every host that other is about is one that r is about.
func (r Rule) holds(other Rule) bool {
	switch {
	case other.block.IsValid():
		return r.block.Contains(other.block.Addr()) && r.block.Bits() <= other.block.Bits()
	case other.wildcard:
		return r.wildcard && r.CoversHost(Target{Name: "*." + other.name})
	}
	return r.CoversHost(Target{Name: other.name})
}

// SharesHost reports whether some host is covered by both r and other.
func (r Rule) SharesHost(other Rule) bool { return r.holds(other) || other.holds(r) }

// Overrules reports whether r, as a deny rule, leaves nothing of the rule allow.
func (r Rule) Overrules(allow Rule) bool {
	low, high := allow.low, allow.high
	if low == 0 {
		low, high = 80, 443
	}
	return !r.PerRequest() && r.holds(allow) && (r.low == 0 || r.low <= low && high <= r.high)
}
