package agent

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/host/textfile"
)

// adaptRemote puts placeholders in the place of a server's tokens, or says why it needs the host.
func (c *copier) adaptRemote(s server) (out string) {
	address, err := url.Parse(c.expand(s, textOf(s.fields[s.urlKey()])))
	if err != nil || address.Hostname() == "" {
		return "its address cannot be read"
	}
	host := strings.ToLower(address.Hostname())
	if ip, _ := netip.ParseAddr(host); ip.IsLoopback() || ip.IsUnspecified() || strings.HasSuffix("."+host, ".localhost") {
		return "it listens on this computer"
	}
	place, brokered := net.JoinHostPort(host, cmp.Or(address.Port(), "443")), false
	broker := func(field, value string) (placeholder string) {
		if err := secret.CheckValue(value); err != nil {
			c.warnOf("the token of "+s.title(), err.Error())
			return ""
		} else if !s.from.own || address.Scheme != "https" {
			c.warnOf("the token of "+s.title(), "one is brokered only over https, and from settings that no sandbox can write")
			return ""
		}
		name := fmt.Sprintf("MCP %s %s", s.name, strings.TrimPrefix(field, "?"))
		placeholder, brokered = gateway.Placeholder(value), true
		c.Secrets = append(c.Secrets, gateway.Secret{
			Name: name, From: c.agent.secretName(name + "@" + place), Hosts: []string{place}, Field: field, Placeholder: placeholder, Value: value,
			Plain: !namesSecret(strings.TrimPrefix(field, "?"), value),
		})
		return placeholder
	}
	headers := document{}
	for name, value := range c.headers(s, address) {
		scheme, token, _ := strings.Cut(value, " ")
		switch written := textOf(at(s.fields, s.headersKey(), name)); {
		case written == value && !looksSecret(name, value):
			headers[name] = value
		case strings.EqualFold(strings.TrimSpace(value), "Bearer"):
			c.warnOf("the token of "+s.title(), "its variable is not set")
		case token != "" && !strings.EqualFold(scheme, "Basic") && strings.EqualFold(name, "Authorization"):
			headers[name] = scheme + " " + broker(name, token)
		default:
			headers[name] = broker(name, value)
		}
	}
	pairs := strings.Split(address.RawQuery, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); looksSecret(name, value) || value != "" && !strings.Contains(textOf(s.fields[s.urlKey()]), pair) {
			pairs[i] = name + "=" + broker("?"+name, value)
		}
	}
	address.RawQuery, address.User = strings.Join(pairs, "&"), nil
	if slices.ContainsFunc(strings.Split(address.Path, "/"), func(part string) bool { return looksSecret("", part) && strings.ContainsAny(part, "0123456789") }) {
		return "its address holds a credential, which must stay on this computer"
	}
	key := s.urlKey()
	for _, spent := range []string{key, s.headersKey(), "env_http_headers", "bearer_token_env_var", "bearer_token", "headersHelper"} {
		delete(s.fields, spent)
	}
	c.clean(source{name: s.from.name, settled: true}, []string{s.name}, s.fields, false)
	if s.fields[key] = address.String(); len(headers) > 0 {
		s.fields[s.headersKey()] = headers
	}
	how := "it works once " + strings.TrimSuffix(address.Host, ":443") + " is allowed"
	if brokered {
		how += ", with its token brokered"
	}
	c.came(s.title(), how)
	return ""
}

// namesSecret reports whether a header or a parameter says that it is a credential.
func namesSecret(name, value string) bool {
	return credentials().key.MatchString("-"+name) || strings.Contains(strings.ToLower(name), "auth") || credentials().value.MatchString(value)
}

// looksSecret guesses whether it may be one.
func looksSecret(name, value string) bool {
	return value != "" && (namesSecret(name, value) || len(value) >= 20 && !strings.ContainsAny(value, " ,/"))
}

// headers returns those that the agent would send natively.
func (c *copier) headers(s server, address *url.URL) map[string]string {
	headers := map[string]string{}
	if password, ok := address.User.Password(); ok {
		headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(address.User.Username()+":"+password))
	}
	for name, value := range tableOf(s.fields[s.headersKey()]) {
		headers[name] = c.expand(s, textOf(value))
	}
	for name, variable := range tableOf(s.fields["env_http_headers"]) {
		headers[name] = c.variable(s, textOf(variable))
	}
	if token := cmp.Or(c.variable(s, textOf(s.fields["bearer_token_env_var"])), textOf(s.fields["bearer_token"])); token != "" {
		headers["Authorization"] = "Bearer " + token
	}
	return headers
}

var substitution = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(\w+)(?::-([^}]*))?\}|\$([A-Z_][A-Z0-9_]*)\b|\{env:(\w+)\}|\{file:([^}]+)\}`)
})

// expand fills in the variables and files that a value names, in any of the agents' spellings.
func (c *copier) expand(s server, text string) string {
	return substitution().ReplaceAllStringFunc(text, func(match string) string {
		parts := substitution().FindStringSubmatch(match)
		if file := c.absolute(parts[5], c.hostPath(s.from.name)+"/.."); parts[5] != "" && s.from.own && !c.isShared(file) {
			data, _ := textfile.Read(file, maxFileSize)
			return strings.TrimSpace(string(data))
		} else if value := c.variable(s, parts[1]+parts[3]+parts[4]); value != "" || parts[3] == "" {
			return cmp.Or(value, parts[2])
		}
		return match // a $ may be part of a password
	})
}

func (c *copier) variable(s server, name string) string {
	if !s.from.own || name == "" {
		return ""
	}
	return c.request.Getenv(name)
}
