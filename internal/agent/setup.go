package agent

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/bridge"
	"github.com/jetable/jetable/internal/wire"
)

// A Setup is what an agent takes along from the user's computer.
type Setup struct {
	Files []wire.File
	// Env holds those of the user's variables that the agent reads, and that are no secret.
	Env []string
	// Secrets are the tokens of remote MCP servers, and Bridges the servers that run on the host.
	Secrets []gateway.Secret
	Bridges []bridge.Server
	Report  []Item
}

// An Item is one part of the user's set-up.
type Item struct {
	What, Why string
	Came      bool
	// Missed says that the user will miss it, and is told so at each start.
	Missed bool
}

// Gather returns the user's set-up, less its credentials. It writes nothing.
func (d *Definition) Gather(r Request) (Setup, error) {
	c := newCopier(d, r)
	c.copyAll()
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		c.Files = append(c.Files, c.files[name])
	}
	for _, name := range d.PassEnv {
		if value := r.Getenv(name); value != "" {
			c.Env = append(c.Env, name+"="+value)
			c.came("the variable "+name, "")
		}
	}
	return c.Setup, c.checkBridges()
}

// Warnings name what the user will miss.
func (s Setup) Warnings() (lines []string) {
	for _, item := range s.Report {
		if item.Missed {
			lines = append(lines, fmt.Sprintf("%s was not copied into the sandbox: %s", item.What, item.Why))
		}
	}
	return lines
}

// Others reports on what lies in the agent's folders and is no part of a set-up, and on the settings that a Plan drops.
func (d *Definition) Others(r Request, s Setup) []Item {
	c := newCopier(d, r)
	for _, seed := range d.Files {
		settings, _, _ := c.read(seed.Path)
		for _, key := range slices.DeleteFunc(slices.Clone(seed.Drop), func(key string) bool { return settings[key] == nil }) {
			c.leave(key+" in "+c.tilde(c.hostPath(seed.Path)), "it makes sense only on this computer")
		}
	}
	for _, move := range c.moves[:min(1, len(c.moves))] {
		var rest []string
		entries, _ := os.ReadDir(move[0])
		for _, entry := range entries {
			host := c.tilde(path.Join(move[0], entry.Name()))
			if c.isPrivate(host) {
				c.leave(host, "such a file holds credentials")
			} else if !slices.ContainsFunc(s.Report, func(item Item) bool { return strings.HasPrefix(item.What+"/", host+"/") }) {
				rest = append(rest, entry.Name())
			}
		}
		if len(rest) > 0 {
			c.leave("the rest of "+c.tilde(move[0]), fmt.Sprintf("no setting names %s; `copy` under [agents.%s] says what comes", strings.Join(rest, ", "), d.Name))
		}
	}
	return slices.DeleteFunc(c.Report, func(item Item) bool { return slices.Contains(s.Report, item) })
}

func (c *copier) note(item Item) {
	if !slices.Contains(c.Report, item) {
		c.Report = append(c.Report, item)
	}
}

func (c *copier) came(what, why string)       { c.note(Item{What: what, Why: why, Came: true}) }
func (c *copier) leave(what, why string)      { c.note(Item{What: what, Why: why}) }
func (c *copier) warnOf(what, why string)     { c.note(Item{What: what, Why: why, Missed: true}) }
func (c *copier) warn(host string, err error) { c.warnOf(c.tilde(host), err.Error()) }
