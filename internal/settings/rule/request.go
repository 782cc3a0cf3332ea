package rule

import (
	"net/url"
	"slices"
	"strings"
)

// A Request is the part of an HTTP request that rules look at.
type Request struct {
	Method string
	// Path is as it was sent, still escaped, without the query.
	Path string
	// Uploads is set when the request has a body or asks to change protocol.
	// Such a GET is no download.
	Uploads bool
}

// Request decides one HTTP request to t. Servers disagree about what an odd
// path means, so an allow rule reads it narrowly and a deny rule broadly.
func (s Set) Request(t Target, req Request) Verdict {
	v := s.Connection(t)
	if !v.Allowed {
		return v
	}
	strict, loose, plain := segments(req.Path)
	for _, r := range s.Deny {
		if r.PerRequest() && r.forbids(t) && r.hasMethod(strings.ToUpper(req.Method)) &&
			(r.path == nil || !plain || hasPrefix(loose, r.path, strings.ToLower)) {
			return Verdict{DeniedBy: r.String()}
		}
	}
	if s.Open {
		return v
	}
	disguised := req.Uploads && (req.Method == "GET" || req.Method == "HEAD")
	for _, r := range s.Allow {
		if r.Covers(t) && r.hasMethod(req.Method) && (r.methods == nil || !disguised) &&
			(r.path == nil || plain && hasPrefix(strict, r.path, func(s string) string { return s })) {
			return v
		}
	}
	return Verdict{}
}

func (r Rule) hasMethod(method string) bool {
	return r.methods == nil || slices.Contains(r.methods, method) || method == "HEAD" && slices.Contains(r.methods, "GET")
}

// segments splits a path as the strictest and as the most forgiving server
// would. plain is false when some server might climb out of it.
func segments(path string) (strict, loose []string, plain bool) {
	path, rooted := strings.CutPrefix(path, "/")
	if !rooted {
		return nil, nil, false
	}
	for raw := range strings.SplitSeq(path, "/") {
		segment, err := url.PathUnescape(raw)
		if err != nil {
			return nil, nil, false
		}
		strict = append(strict, segment)
		if again, err := url.PathUnescape(segment); err == nil {
			segment = again
		}
		for part := range strings.FieldsFuncSeq(segment, func(r rune) bool { return r == '/' || r == '\\' }) {
			part, _, _ = strings.Cut(part, ";")
			if strings.ContainsFunc(part, func(r rune) bool { return r < ' ' }) || strings.Contains(part, ".") && strings.Trim(part, ". ") == "" {
				return nil, nil, false
			}
			if part != "" {
				loose = append(loose, part)
			}
		}
	}
	return strict, loose, true
}

// hasPrefix reports whether path starts with segments that match patterns. The
// last may add ".git", so that one rule covers a repository's pages and its clone.
func hasPrefix(path, patterns []string, fold func(string) string) bool {
	if len(path) < len(patterns) {
		return false
	}
	for i, pattern := range patterns {
		pattern, segment := fold(pattern), fold(path[i])
		if !glob(pattern, segment) && (i < len(patterns)-1 || !glob(pattern+".git", segment)) {
			return false
		}
	}
	return true
}

// glob matches s against a pattern in which only * is special.
func glob(pattern, s string) bool {
	parts := strings.Split(pattern, "*")
	s, ok := strings.CutPrefix(s, parts[0])
	if !ok || len(parts) == 1 {
		return ok && s == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, s, ok = strings.Cut(s, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(s, parts[len(parts)-1])
}

// RequestRule is a narrow rule that covers req to t, or failing that all of t.
func (t Target) RequestRule(req Request) string {
	const longestPath = 200
	if r, err := Parse(req.Method + " " + t.Rule() + req.Path); err == nil && len(req.Path) <= longestPath &&
		!strings.Contains(r.String(), "*") && (Set{Allow: []Rule{r}}).Request(t, req).Allowed {
		return r.String()
	}
	return t.Rule()
}
