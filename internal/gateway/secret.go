package gateway

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/gateway/mask"
	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/settings/rule"
)

// A Secret is a value that the guest uses without having it. Its JSON form
// holds the value: pass it through a pipe, and never store it.
type Secret struct {
	Name string `json:"name"`
	// From is the name that the value is looked up by, if that is not Name.
	From string `json:"from,omitempty"`
	// Hosts are rules for where it may go. They are allowed too, unless Policy narrows them.
	Hosts []string `json:"hosts"`
	// Field is set for a token from an agent's or a package manager's settings, which allows no host and is in no
	// variable. It names the one header that carries it, or with a ? first, the parameter.
	Field string `json:"field,omitempty"`
	// Scheme is set for a mirror's token, which the gateway adds, as Authorization, to each request that has none.
	Scheme string `json:"scheme,omitempty"`
	// Local lets it go over plain HTTP to a port of this computer.
	Local bool `json:"local,omitempty"`
	// Plain says that it may be no secret at all, such as a project's name, and so is not masked in replies.
	Plain bool `json:"plain,omitempty"`
	// Placeholder is what the guest holds.
	Placeholder string `json:"placeholder"`
	Value       string `json:"value"`
}

// String leaves the value out, should a Secret ever be printed.
func (s Secret) String() string { return s.Name + "@" + strings.Join(s.Hosts, ",") }

// Placeholder returns a new stand-in for value. It keeps a maker's well-known
// prefix, which clients check, and nothing else of it.
func Placeholder(value string) string {
	prefix := ""
	for _, known := range []string{
		"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-or-v1-", "sk-", "AIza",
		"github_pat_", "ghp_", "gho_", "ghs_", "glpat-", "npm_", "hf_", "xoxb-", "sk_live_", "sk_test_",
	} {
		if strings.HasPrefix(value, known) {
			prefix = known
			break
		}
	}
	return prefix + PlaceholderMark + rand.Text()
}

// PlaceholderMark is in every placeholder.
const PlaceholderMark = "jetablePlaceholder"

// brokered is a Secret that has been checked.
type brokered struct {
	Secret
	hosts rule.Set
}

func broker(secrets []Secret) ([]*brokered, error) {
	var all []*brokered
	// Of two mirrors on one host, the one with the longer path comes first. The user's own secrets come before both.
	secrets = slices.Clone(secrets)
	slices.SortStableFunc(secrets, func(a, b Secret) int {
		if a.Scheme == "" || b.Scheme == "" {
			return cmp.Compare(a.Scheme, b.Scheme)
		}
		return cmp.Compare(len(b.Name), len(a.Name))
	})
	for _, s := range secrets {
		hosts, err := rule.ParseAll(s.Hosts)
		if err == nil {
			err = secret.CheckValue(s.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot use the secret %s: %w", s.Name, err)
		}
		if len(hosts) == 0 || s.Placeholder == "" {
			return nil, fmt.Errorf("cannot use the secret %s: it needs a host and a placeholder", s.Name)
		}
		all = append(all, &brokered{s, rule.Set{Allow: hosts}})
	}
	return all, nil
}

// secretsFor returns the secrets that may go to t.
func (g *Gateway) secretsFor(t rule.Target) []*brokered {
	var found []*brokered
	for _, s := range g.secrets {
		if s.hosts.Connection(t).Allowed {
			found = append(found, s)
		}
	}
	return found
}

// maskerFor knows every secret that t's host may have been given, on whichever port.
func (g *Gateway) maskerFor(t rule.Target) (m mask.Masker, needed bool) {
	for _, s := range g.secrets {
		if !s.Plain && slices.ContainsFunc(s.hosts.Allow, func(r rule.Rule) bool { return r.CoversHost(t) }) {
			m, needed = m.With(s.Value), true
			if login, err := base64.StdEncoding.DecodeString(s.Value); s.Scheme == "Basic" && err == nil {
				user, password, _ := strings.Cut(string(login), ":")
				m = m.With(cmp.Or(password, user))
			}
		}
	}
	return m, needed
}

// authenticates reports whether a header is one that carries credentials.
// Others, such as User-Agent, are apt to be stored and shown.
func authenticates(header string) bool {
	name := strings.ReplaceAll(strings.ToLower(header), "_", "-")
	if name == "authorization" {
		return true
	}
	return slices.ContainsFunc([]string{
		"api-key", "apikey", "api-token", "auth-key", "auth-token", "access-token", "private-token", "job-token",
		"deploy-token", "vault-token", "subscription-key", "subscription-token", "application-key",
	}, func(suffix string) bool { return name == suffix || strings.HasSuffix(name, "-"+suffix) })
}

// inject swaps the placeholder for the value, and reports whether it found one.
func (s *brokered) inject(h http.Header, address *url.URL) (used bool) {
	if s.Scheme != "" {
		if used = h.Get("Authorization") == "" && !isAccount(address.Path); used {
			h.Set("Authorization", s.Scheme+" "+s.Value)
		}
		return used
	}
	if name, ok := strings.CutPrefix(s.Field, "?"); ok {
		pairs := strings.Split(address.RawQuery, "&")
		if i := slices.Index(pairs, name+"="+s.Placeholder); i >= 0 {
			pairs[i] = name + "=" + s.Value
			address.RawQuery, used = strings.Join(pairs, "&"), true
		}
		return used
	}
	for name, values := range h {
		if s.Field == "" && !authenticates(name) || s.Field != "" && !strings.EqualFold(name, s.Field) {
			continue
		}
		for i, value := range values {
			if swapped, ok := s.swap(value); ok {
				values[i], used = swapped, true
			}
		}
	}
	return used
}

// isAccount reports whether a path of npm's registry is about the user, and not about a package. Artifactory's auth gives out a token.
func isAccount(asked string) bool {
	cleaned := strings.ToLower(path.Clean(asked))
	if parts := strings.Split(cleaned, "/"); strings.Contains(cleaned, "/api/npm/") {
		if at := slices.Index(parts, "npm"); slices.Contains(parts[at+1:min(at+3, len(parts))], "auth") && !strings.HasSuffix(cleaned, ".tgz") {
			return true
		}
	}
	_, call, ok := strings.Cut(cleaned, "/-/")
	return ok && !strings.HasSuffix(call, ".tgz") && !strings.HasPrefix(call, "npm/v1/security/") && !strings.HasPrefix(call, "package/")
}

// swap replaces the placeholder only where it is the whole credential, so that
// the guest cannot wrap the value in something that a server would decode and show.
func (s *brokered) swap(value string) (string, bool) {
	if value == s.Placeholder {
		return s.Value, true
	}
	scheme, credential, _ := strings.Cut(value, " ")
	credential = strings.TrimSpace(credential)
	if !strings.EqualFold(scheme, "Basic") {
		before, ok := strings.CutSuffix(credential, s.Placeholder)
		return scheme + " " + before + s.Value, ok && (before == "" || before == "token=")
	}
	decoded, err := base64.StdEncoding.DecodeString(credential)
	user, password, _ := strings.Cut(string(decoded), ":")
	switch {
	case err != nil:
		return "", false
	case password == s.Placeholder:
		password = s.Value
	case user == s.Placeholder:
		user = s.Value
	default:
		return "", false
	}
	return scheme + " " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)), true
}
