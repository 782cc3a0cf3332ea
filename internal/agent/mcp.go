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
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/textfile"
)

// A server is one MCP server of the user's settings. The agents' words for its parts differ, and do not clash.
type server struct {
	name   string
	from   source
	fields document
}

func (s server) key(names ...string) string {
	return names[max(0, slices.IndexFunc(names, func(name string) bool { return s.fields[name] != nil }))]
}

func (s server) urlKey() string { return s.key("url", "httpUrl") }
func (s server) envKey() string { return s.key("env", "environment") }
func (s server) command() []string {
	return append(textsOf(s.fields["command"]), textsOf(s.fields["args"])...)
}
func (s server) title() string      { return "the MCP server " + s.name }
func (s server) bridgeFlag() string { return "--mcp " + printable.Word(s.name) }

func (s server) headersKey() string {
	if s.from.isTOML() {
		return "http_headers"
	}
	return "headers"
}

func (s source) isTOML() bool { return strings.HasSuffix(s.name, ".toml") }

// setCommand writes a command line as the user did: OpenCode has it in one list.
func (s server) setCommand(command []string) {
	if listOf(s.fields["command"]) != nil || s.fields["type"] == "local" {
		s.fields["command"] = asList(command)
	} else {
		s.fields["command"], s.fields["args"] = command[0], append([]any{}, asList(command[1:])...)
	}
}

// adaptServers makes each server fit for the guest, or takes it out.
func (c *copier) adaptServers(from source, servers document) {
	for _, name := range keysOf(servers) {
		s := server{name, from, tableOf(servers[name])}
		var out string
		switch {
		case slices.Contains(c.request.Settings.MCP, name) && s.fields != nil:
			c.bridge(s)
		case s.fields["enabled"] == false || s.fields["disabled"] == true:
			c.leave(s.title(), "it is switched off")
			delete(servers, name)
		case s.fields[s.urlKey()] != nil:
			out = c.adaptRemote(s)
		case len(s.command()) > 0:
			out = c.adaptLocal(s)
		default:
			c.clean(from, []string{name}, s.fields, false)
		}
		if out != "" {
			c.warnOf(s.title(), out+"; "+s.bridgeFlag()+" lets the sandbox use it there")
			delete(servers, name)
		}
	}
}

// adaptLocal has a server run in the guest, or says why it needs the host.
func (c *copier) adaptLocal(s server) (out string) {
	command, dir := s.command(), c.absolute(textOf(s.fields["cwd"]), "")
	program := cmp.Or(c.absolute(command[0], ""), c.findProgram(command[0]))
	if strings.Contains(command[0], "/") && program == "" {
		program = c.absolute(command[0], dir)
	}
	switch {
	case slices.Contains([]string{"docker", "podman", "osascript"}, command[0]), hostpath.Exists(program) && !isRunner(program) && !isScript(program) && !c.isShared(program):
		return "it runs " + command[0] + ", a program of this computer"
	case isRunner(command[0]) && !c.isShared(program):
		command[0] = command[0][strings.LastIndex(command[0], "/")+1:]
	case hostpath.Exists(program):
		if command[0] = c.bringScript(s.from, program); command[0] == "" && !c.isShared(program) {
			return "its script stays on this computer"
		} else if command[0] == "" {
			command[0] = program
		}
	}
	for i, arg := range command[1:] {
		switch host := c.absolute(arg, dir); {
		case !hostpath.Exists(host) || c.isShared(host) || isSystems(host) || host == "/tmp":
		case isScript(host):
			if command[i+1] = c.bringScript(s.from, host); command[i+1] == "" {
				return "its script stays on this computer"
			}
		case c.absolute(arg, "") != "":
			return "it works on " + c.tilde(host) + ", which is on this computer"
		}
	}
	if dir != "" && !c.isShared(dir) {
		delete(s.fields, "cwd")
	}
	s.setCommand(command)
	left, variables := len(c.Report), tableOf(s.fields[s.envKey()])
	names := keysOf(variables)
	c.clean(source{name: s.from.name, settled: true}, []string{s.name}, s.fields, false)
	for _, name := range names {
		if placeholder := c.request.Placeholders[name]; placeholder != "" {
			variables[name] = placeholder
		}
	}
	how := "it runs inside"
	if len(c.Report) > left {
		how += ", without its credentials; --secret VAR@HOST brokers one, and " + s.bridgeFlag() + " runs it on this computer"
	}
	c.came(s.title(), how)
	return ""
}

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
		})
		return placeholder
	}
	headers := document{}
	for name, value := range c.headers(s, address) {
		scheme, token, _ := strings.Cut(value, " ")
		switch written := textOf(at(s.fields, s.headersKey(), name)); {
		case written == value && !looksSecret(name, value):
			headers[name] = value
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

// looksSecret guesses whether a header or a parameter is a credential.
func looksSecret(name, value string) bool {
	name = strings.ToLower(name)
	return value != "" && (credentials().key.MatchString("-"+name) || strings.Contains(name, "auth") || credentials().value.MatchString(value) ||
		len(value) >= 20 && !strings.ContainsAny(value, " ,/"))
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
