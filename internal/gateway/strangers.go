package gateway

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/settings/rule"
)

// A model's host takes files for whoever's key comes with them. So only the user's own may.

// Fingerprint is how a Policy names a key that the guest holds in plain.
func Fingerprint(key string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))) }

// ownKeys gathers the fingerprints of the user's, which include each that the login has had while the guest lived.
type ownKeys struct {
	mu             sync.Mutex
	known, uploads []string
}

// keptForUser reports whether t takes only the user's keys.
func (g *Gateway) keptForUser(t rule.Target) bool {
	return slices.Contains(g.policy.ModelHosts, t.Name) || meter.SellsTokens(t.Name) && len(g.secretsFor(t)) > 0
}

// learnLogin notes the tokens that the login has now, and returns all that it has had.
func (g *Gateway) learnLogin() []string {
	g.own.mu.Lock()
	defer g.own.mu.Unlock()
	for _, token := range g.login.Tokens() {
		if print := Fingerprint(token); !slices.Contains(g.own.known, print) {
			g.own.known = append(g.own.known, print)
		}
	}
	return slices.Clone(g.own.known)
}

// learnUpload notes the address that Google gives for the rest of an upload, which stands in for the key that began it.
func (s *session) learnUpload(reply *http.Response) {
	if next, err := url.Parse(reply.Header.Get("X-Goog-Upload-Url")); err == nil && next.Query().Has("upload_id") && s.keptForUser(s.target) {
		s.own.mu.Lock()
		defer s.own.mu.Unlock()
		s.own.uploads = append(s.own.uploads[max(0, len(s.own.uploads)-1000):], Fingerprint(next.Query().Get("upload_id")))
	}
}

func (s *session) isUpload(print string) bool {
	s.own.mu.Lock()
	defer s.own.mu.Unlock()
	return slices.Contains(s.own.uploads, print)
}

func (s *session) isUsers(credential string) bool {
	if scheme, rest, _ := strings.Cut(credential, " "); strings.EqualFold(scheme, "Bearer") {
		credential = strings.TrimSpace(rest)
	}
	print := Fingerprint(credential)
	// OpenCode's free models take the word "public".
	return credential == "" || credential == "public" || slices.Contains(s.policy.OwnKeys, print) || s.isUpload(print) ||
		slices.ContainsFunc(s.secrets, func(b *brokered) bool { return b.Placeholder == credential }) || slices.Contains(s.learnLogin(), print)
}

// checkKeys refuses a request with a stranger's key, and takes out the cookies that could stand for one.
func (s *session) checkKeys(r *http.Request) *refusal {
	if !s.keptForUser(s.target) {
		return nil
	}
	var credentials []string
	for name, values := range r.Header {
		if authenticates(name) {
			credentials = append(credentials, values...)
		}
	}
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); authenticates(name) || slices.Contains([]string{"key", "$key", "oauth_token", "bearer_token", "$httpheaders", "upload_id"}, strings.ToLower(name)) {
			credentials = append(credentials, value)
		}
	}
	for protocol := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-Websocket-Protocol"), ","), ",") {
		if _, key, ok := strings.Cut(protocol, "api-key."); ok {
			credentials = append(credentials, key)
		}
	}
	if slices.ContainsFunc(credentials, func(credential string) bool { return !s.isUsers(credential) }) {
		return refusef("its key is not the user's; theirs come from `jetable login`, a secret or -e")
	}
	cookies := r.Cookies()
	r.Header.Del("Cookie")
	for _, cookie := range cookies {
		if strings.HasPrefix(strings.TrimLeft(cookie.Name, "_"), "cf") { // Cloudflare's, which are no login
			r.AddCookie(cookie)
		}
	}
	return nil
}
