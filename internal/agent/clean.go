package agent

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// credentials match the keys and the values that are left out of settings, and
// reference the values that only name a variable. assigned finds NAME=VALUE and
// NAME: VALUE inside a value, and token what is surely a credential in any text.
var credentials = sync.OnceValue(func() (m struct{ key, value, reference, assigned, token *regexp.Regexp }) {
	m.key = regexp.MustCompile(`(?i)(api.?key|access.?key|private.?key|[_-]key|token|secret|password|passwd|[_-]pass|[_-]pwd|credentials?|authorization|cookie|[_-]pat|headers)$`)
	m.value = regexp.MustCompile(`\b(sk-|sk_live_|gh[opsu]_|github_pat_|glpat-|xox[abps]-|AIza|AKIA|npm_|eyJ)[\w-]{16,}|://[^/\s:@]+:[^/\s@]+@|(?i:bearer) [\w.-]{8,}`)
	m.reference = regexp.MustCompile(`^(Bearer )?(\$\w+|\$\{\w+\}|\{env:\w+\}|[A-Z]+(_[A-Z]+)+)$`)
	m.assigned = regexp.MustCompile(`([\w-]+)(=["']?|: )((?:Bearer |Basic )?[^\s"'&;|]+)`)
	m.token = regexp.MustCompile(`\b(` + strings.Join(tokenPrefixes, "|") + `)[\w-]{20,}`)
	return m
})

var tokenPrefixes = strings.Fields("sk-ant- sk-proj- sk_live_ ghp_ gho_ ghs_ github_pat_ glpat- xoxb- xoxp- AIza")

// removed stands for a credential in the middle of a text.
const removed = "removed-by-jetable"

// A source is a file of the user's that may name others.
type source struct {
	// name is its path in the guest, and host its real path here.
	name, host string
	// own is false if the sandbox can write to it. It then brings in nothing.
	own bool
	// settled says that what it names has been brought.
	settled bool
}

func (c *copier) source(name, host string) source {
	return source{name: name, host: host, own: !c.isShared(c.hostPath(name)) && !c.isShared(host)}
}

// cleanSettings takes the credentials out of a settings file, brings what it
// names, and points its paths at the guest's copies. It changes d.
func (c *copier) cleanSettings(from source, d document) {
	var tables [][]string
	var servers []document
	for _, r := range c.agent.MCP {
		file, keys := r.split(c.vars)
		if named, _ := path.Match(file, from.name); named && tableOf(at(d, keys...)) != nil {
			tables, servers = append(tables, keys), append(servers, tableOf(at(d, keys...)))
			put(d, keys, document{})
		}
	}
	c.clean(from, nil, d, false)
	for i, keys := range tables {
		c.adaptServers(from, servers[i])
		put(d, keys, servers[i])
	}
}

// clean returns nil for a value that is a credential. keys lead to it, and secret says that one of them is a credential's.
func (c *copier) clean(from source, keys []string, value any, secret bool) any {
	m := credentials()
	switch v := value.(type) {
	case string:
		kept := m.assigned.ReplaceAllStringFunc(v, removeAssigned)
		whole := (secret || m.value.MatchString(kept)) && !m.reference.MatchString(v)
		if whole || kept != v {
			c.leave(fmt.Sprintf("%s in %s", strings.Join(keys, "."), c.tilde(c.hostPath(from.name))), "it holds what looks like a credential")
		}
		if whole {
			return nil
		}
		return c.movePaths(c.bringNamed(from, keys, kept))
	case []any:
		kept := []any{}
		for _, item := range v {
			if next := c.clean(from, keys, item, secret); next != nil || item == nil {
				kept = append(kept, next)
			} else if keys[len(keys)-1] == "args" || keys[len(keys)-1] == "command" { // the others keep their places
				kept = append(kept, removed)
			}
			// What follows --api-key on a command line is one.
			if flag, ok := item.(string); ok {
				secret = strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && m.key.MatchString(flag)
			}
		}
		return kept
	case document:
		for _, key := range keysOf(v) {
			item := v[key]
			delete(v, key)
			if next := c.clean(from, append(slices.Clip(keys), key), item, secret || m.key.MatchString(key) && !isName(keys, item)); next != nil || item == nil {
				v[c.movePaths(key)] = next
			}
		}
	}
	return value
}

// removeAssigned takes the value out of NAME=VALUE, if that is a credential's name.
func removeAssigned(match string) string {
	m := credentials()
	parts := m.assigned.FindStringSubmatch(match)
	name, value := parts[1], parts[3]
	if !m.key.MatchString("-"+name) || strings.ContainsAny(value[:1], "$`{*") || m.reference.MatchString(value) || len(value) < 6 {
		return name + parts[2] + m.assigned.ReplaceAllStringFunc(value, removeAssigned) // as in --url=https://host/?key=VALUE
	}
	return name + parts[2] + removed
}

// removeTokens takes those that their prefix gives away out of a script or a text.
func removeTokens(data []byte) []byte {
	if !slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return bytes.Contains(data, []byte(prefix)) }) || !utf8.Valid(data) {
		return data
	}
	return credentials().token.ReplaceAll(data, []byte(removed))
}

// isName reports whether a key is the user's own word, such as a rule's pattern, and so says nothing of its value.
func isName(above []string, value any) bool {
	return slices.Contains(above, "permission") && slices.Contains([]string{"allow", "ask", "deny"}, textOf(value))
}

// movePaths points what lies in the agent's folders, or has been brought whole, at the guest's copy.
func (c *copier) movePaths(text string) string {
	for _, move := range c.moves {
		if text == move[0] {
			return move[1]
		}
		text = strings.ReplaceAll(text, move[0]+"/", move[1]+"/")
	}
	return text
}
