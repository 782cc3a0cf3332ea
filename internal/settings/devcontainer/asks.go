package devcontainer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func ask(what string, values ...string) (asks []string) {
	for _, value := range values {
		if value != "" {
			asks = append(asks, what+" = "+strconv.Quote(value))
		}
	}
	return asks
}

// Asks lists what trusting the file agrees to.
func (c *Config) Asks() []string {
	asks := ask("image", c.Image)
	if c.Build != nil {
		asks = append(asks, "and the commands of its Dockerfile")
	}
	return slices.Concat(asks, ask("env", c.Env...), ask("publish", c.Ports...), ask("setup", c.Once()...), c.laterAsks())
}

// laterAsks are for the keys that the first release left out.
func (c *Config) laterAsks() []string {
	asks := slices.Clone(c.asks)
	for _, feature := range c.Features {
		asks = append(asks, ask("feature", feature.Source)...)
	}
	if len(c.Features) > 0 {
		asks = append(asks, "and those that they depend on, which download from GitHub and the makers of the usual tools")
	}
	for _, service := range c.Services {
		asks = append(asks, ask("service "+service.Name, service.Image)...)
	}
	for _, pair := range c.Literal {
		name, _, _ := strings.Cut(pair, "=")
		asks = append(asks, ask("env, from compose", name)...)
	}
	if len(asks) == 0 {
		asks = ask("name of the sandbox itself", c.Hosts...)
	}
	for _, m := range c.Mounts {
		asks = append(asks, ask("mount, within the sandbox", cmp.Or(m.Source, "a volume")+" at "+m.Target)...)
	}
	asks = append(asks, ask("user", c.User())...)
	return append(asks, ask("at each start, in the sandbox", slices.Concat(c.Initialize, c.Entrypoints, c.Starts)...)...)
}
