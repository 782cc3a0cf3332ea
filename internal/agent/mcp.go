package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/printable"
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
