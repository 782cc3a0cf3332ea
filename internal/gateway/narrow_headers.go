package gateway

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/jetable/jetable/internal/gateway/mask"
	"github.com/jetable/jetable/internal/settings/rule"
)

// maxHeaderBytes bounds the headers of a Narrowing, all together.
const maxHeaderBytes = 64 << 10

// overriding are the headers by which some servers let a client overrule the method or the path.
var overriding = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url"}

// framing are the headers that say where a request goes, or where it ends.
var framing = []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Te", "Trailer", "Proxy-Authorization"}

func parseHeaders(byHost map[string]map[string]string) (map[string]http.Header, error) {
	all, size := map[string]http.Header{}, 0
	for text, headers := range byHost {
		hosts, err := parseHosts([]string{text})
		if err != nil {
			return nil, err
		}
		host := hosts[0].String()
		if _, twice := all[host]; twice || hosts[0].IsBlock() {
			return nil, fmt.Errorf("cannot set headers for %s: give each name or *.name once, and no address", host)
		}
		all[host] = http.Header{}
		for name, value := range headers {
			key := http.CanonicalHeaderKey(name)
			if !httpguts.ValidHeaderFieldName(name) || slices.Contains(overriding, key) || slices.Contains(framing, key) {
				return nil, fmt.Errorf("the header %.64q cannot be set for %s", name, host)
			}
			if !httpguts.ValidHeaderFieldValue(value) {
				return nil, fmt.Errorf("the value of %.64s for %s holds a line break or another control character", key, host)
			}
			if size += len(name) + len(value); size > maxHeaderBytes {
				return nil, fmt.Errorf("the headers to set take more than %d bytes", maxHeaderBytes)
			}
			all[host].Set(key, strings.TrimSpace(value))
		}
	}
	return all, nil
}

// headersFor returns those of t's very name, or else of the longest wildcard above it.
func (n *narrowed) headersFor(t rule.Target) http.Header {
	if n == nil {
		return nil
	}
	if headers, ok := n.headers[t.Name]; ok {
		return headers
	}
	for above := t.Name; above != ""; {
		_, above, _ = strings.Cut(above, ".")
		if headers, ok := n.headers["*."+above]; ok {
			return headers
		}
	}
	return nil
}

// maskHeaders adds their values to m, and the credential alone of one such as "Bearer KEY".
// It leaves out those that only choose a format, which honest replies repeat.
func maskHeaders(m mask.Masker, headers http.Header) mask.Masker {
	for name := range headers {
		if name == "Content-Type" || strings.HasPrefix(name, "Accept") || strings.HasSuffix(name, "-Version") {
			continue
		}
		m = m.With(headers.Get(name))
		if _, credential, ok := strings.Cut(headers.Get(name), " "); ok && authenticates(name) {
			m = m.With(strings.TrimSpace(credential))
		}
	}
	return m
}
