package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/gateway/bridge"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// bridge has a server run on the host, and gives the guest a program that leads to it.
func (c *copier) bridge(s server) {
	b, err := c.hostServer(s)
	if err != nil {
		c.err = errors.Join(c.err, fmt.Errorf("cannot bridge %s: %w", s.title(), err))
	}
	// Of two definitions, the later is the one for this project.
	c.Bridges = append(slices.DeleteFunc(c.Bridges, func(other bridge.Server) bool { return other.Name == s.name }), b)
	kind := map[string]string{"local": "local", "remote": "local", "stdio": "stdio", "http": "stdio", "sse": "stdio"}[textOf(s.fields["type"])]
	for _, key := range keysOf(s.fields) {
		if lower := strings.ToLower(key); !strings.Contains(lower, "timeout") && !strings.HasSuffix(lower, "tools") && key != "trust" {
			delete(s.fields, key)
		}
	}
	if kind != "" {
		s.fields["type"] = kind
	}
	s.setCommand([]string{wire.TurnProgram, wire.BridgeCommand, s.name})
	c.came(s.title(), "it runs on this computer, and the sandbox can do all that it can")
}

func (c *copier) hostServer(s server) (b bridge.Server, err error) {
	b.Name = s.name
	if !s.from.own {
		return b, fmt.Errorf("%s lies in a shared folder, where a sandbox can change it", c.tilde(s.from.host))
	}
	if b.URL = c.expand(s, textOf(s.fields[s.urlKey()])); b.URL != "" {
		address, err := url.Parse(b.URL)
		if err != nil {
			return b, errors.New("its address cannot be read")
		}
		b.Headers, b.SSE = c.headers(s, address), s.fields["type"] == "sse" || strings.HasSuffix(address.Path, "/sse")
		return b, nil
	}
	for _, word := range s.command() {
		b.Command = append(b.Command, c.expand(s, word))
	}
	if len(b.Command) == 0 {
		return b, errors.New("it has no command and no address")
	}
	b.Dir = c.absolute(c.expand(s, textOf(s.fields["cwd"])), "")
	program := cmp.Or(c.absolute(b.Command[0], ""), c.findProgram(b.Command[0]), c.absolute(b.Command[0], b.Dir))
	if !hostpath.Exists(program) {
		return b, fmt.Errorf("%s is not found; it does not start in the project, so give its whole path", b.Command[0])
	}
	b.Command[0] = program
	// What the shell has set for the project, as direnv and venvs do, leads to code that the guest can write.
	b.Env = slices.DeleteFunc(c.request.Environ(), func(pair string) bool { return c.leadsToShared(pair, "") })
	b.Env = slices.DeleteFunc(b.Env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") })
	b.Env = append(b.Env, "PATH="+strings.Join(c.searchPath(), string(os.PathListSeparator)))
	own := append(slices.Clone(b.Command), b.Dir)
	for name, value := range tableOf(s.fields[s.envKey()]) {
		pair := name + "=" + c.expand(s, fmt.Sprint(value))
		b.Env, own = append(b.Env, pair), append(own, pair)
	}
	if slices.ContainsFunc(own, func(word string) bool { return c.leadsToShared(word, b.Dir) }) {
		return b, errors.New("it names a path in a shared folder, so the sandbox could change what runs on this computer; without --mcp it runs inside")
	}
	return b, nil
}

// leadsToShared reports whether an argument or a variable has a path in a folder of the guest's.
func (c *copier) leadsToShared(text, dir string) bool {
	parts := append(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n=:;,'\"&|", r) }), text)
	_, value, _ := strings.Cut(text, "=")
	return slices.ContainsFunc(append(parts, value), func(part string) bool {
		host := c.absolute(part, dir)
		return host != "" && c.isShared(host)
	})
}

// checkBridges refuses a name that the user's own settings do not define.
func (c *copier) checkBridges() error {
	for _, name := range c.request.Settings.MCP {
		if !slices.ContainsFunc(c.Bridges, func(b bridge.Server) bool { return b.Name == name }) {
			var known []string
			for _, item := range c.Report {
				if other, ok := strings.CutPrefix(item.What, server{}.title()); ok {
					known = append(known, other)
				}
			}
			advice := "add it with the agent's own command"
			if len(known) > 0 {
				advice = settings.Suggest(name, known)
			}
			return fmt.Errorf("your own settings for %s have no MCP server %.80q, and a project's is never run on this computer; %s", c.agent.Title, name, advice)
		}
	}
	return c.err
}
