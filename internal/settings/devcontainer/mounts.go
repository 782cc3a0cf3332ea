package devcontainer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/wire"
)

// A Mount makes one path of the guest appear at another. None shares anything of the host.
type Mount struct {
	// Source is empty for a volume, which is a plain folder of the guest's disk.
	Source, Target string
}

// guestVariable answers for the host, where a mount asks about it.
func guestVariable(name string) string { return map[string]string{"HOME": wire.Home}[name] }

// parseMount reads an object, or the text of Docker's --mount.
func (c *Config) parseMount(raw json.RawMessage) (Mount, error) {
	var fields struct{ Type, Source, Target string }
	if text := ""; json.Unmarshal(raw, &text) == nil {
		keys := map[string]string{}
		for field := range strings.SplitSeq(text, ",") {
			key, value, _ := strings.Cut(strings.TrimSpace(field), "=")
			keys[key] = value
		}
		fields.Type, fields.Source, fields.Target = keys["type"], cmp.Or(keys["source"], keys["src"]), cmp.Or(keys["target"], keys["dst"], keys["destination"])
	} else if json.Unmarshal(raw, &fields) != nil {
		fields.Target = ""
	}
	m := Mount{Target: filepath.Clean(c.expand(fields.Target, nil, guestVariable))}
	if !filepath.IsAbs(m.Target) {
		return m, fmt.Errorf("the mount %.120s has no absolute target", raw)
	}
	if fields.Type == "bind" {
		m.Source = resolve(c.Project, c.expand(fields.Source, nil, guestVariable))
	}
	return m, nil
}

// readWorkspace has the project appear where the file expects it, as well as at its own path.
func (c *Config) readWorkspace(top *object) error {
	var first []Mount
	if raw := take[json.RawMessage](top, "workspaceMount"); len(raw) > len(`""`) {
		m, err := c.parseMount(raw)
		if err != nil {
			return err
		}
		first = append(first, m)
	} else if len(c.Hosts) == 0 && filepath.IsAbs(c.Workspace) && !beneath(c.usualMount().Target, c.Workspace) {
		first = append(first, Mount{c.Project, filepath.Clean(c.Workspace)})
	}
	c.Mounts = append(first, c.Mounts...)
	for i, m := range c.Mounts {
		c.Mounts[i] = c.narrow(m)
		if _, inside := c.inProject(c.Mounts[i].Source); m.Source != "" && !inside && !isDockerSocket(m.Source) {
			c.Unsupported = append(c.Unsupported, "the host's "+strings.Replace(m.Source, wire.Home, "~", 1)+" (the sandbox's own is at "+m.Target+")")
		}
	}
	return nil
}

// usualMount is where the project is in any dev container that does not say.
func (c *Config) usualMount() Mount {
	return Mount{c.Project, filepath.Join("/workspaces", filepath.Base(c.Project))}
}

func (c *Config) allMounts() []Mount {
	if len(c.Hosts) > 0 || slices.Contains(c.Mounts, c.usualMount()) {
		return c.Mounts
	}
	return append([]Mount{c.usualMount()}, c.Mounts...)
}

// narrow makes a mount of a folder above the project one of the project, which is all that the guest has of it.
func (c *Config) narrow(m Mount) Mount {
	if m.Source != "" && beneath(m.Source, c.Project) {
		rest, _ := filepath.Rel(m.Source, c.Project)
		return Mount{c.Project, filepath.Join(m.Target, rest)}
	}
	return m
}

func beneath(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

func isDockerSocket(path string) bool { return filepath.Base(path) == "docker.sock" }

// projectPath returns where in the project a path of the container is, if it is.
func (c *Config) projectPath(path string) (string, bool) {
	for _, m := range slices.Backward(c.allMounts()) {
		if _, inside := c.inProject(m.Source); inside && beneath(m.Target, path) {
			rest, _ := filepath.Rel(m.Target, path)
			return c.inProject(filepath.Join(m.Source, rest))
		}
	}
	return c.inProject(path)
}

// workdir is where the file's commands run.
func (c *Config) workdir() string {
	if name, ok := c.projectPath(c.Workspace); ok {
		return filepath.Join(c.Project, name)
	}
	return c.Project
}

// GuestOnly returns globs for the project's folders that have a volume on them, such as node_modules.
func (c *Config) GuestOnly() (globs []string) {
	for _, m := range c.Mounts {
		if name, ok := c.projectPath(m.Target); ok && m.Source == "" && name != "." {
			globs = append(globs, "/"+pathrule.Literal(name))
		}
	}
	return globs
}
