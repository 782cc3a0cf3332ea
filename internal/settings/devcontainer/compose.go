package devcontainer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jetable/jetable/internal/settings/dockerfile"
)

// readCompose makes the sandbox one of the services, and has the others run inside it.
// Compose's own loader is not used: it reads any file and variable of the host that it is told to.
func (c *Config) readCompose(top *object) error {
	raw, main, run := take[json.RawMessage](top, "dockerComposeFile"), take[string](top, "service"), take[[]string](top, "runServices")
	files := []string{""}
	if raw == nil {
		return nil
	} else if json.Unmarshal(raw, &files[0]) != nil && json.Unmarshal(raw, &files) != nil || len(files) == 0 {
		return errors.New("dockerComposeFile is neither a path nor a list of paths")
	}
	dir := filepath.Dir(resolve(c.Dir, files[0]))
	all, err := c.readServices(dir, files)
	if err != nil {
		return err
	}
	own, ok := all[main]
	if c.Hosts = slices.Sorted(maps.Keys(all)); !ok {
		return fmt.Errorf("service must be one of compose's: %s", strings.Join(c.Hosts, ", "))
	}
	if run == nil {
		run = slices.DeleteFunc(slices.Clone(c.Hosts), func(name string) bool { return len(all[name].Profiles) > 0 })
	}
	for _, name := range startOrder(all, append(run, main)) {
		d := all[name]
		c.Hosts = append(c.Hosts, d.ContainerName, d.Hostname)
		for _, key := range slices.Sorted(maps.Keys(d.Other)) {
			if !slices.Contains(needless, key) && !strings.HasPrefix(key, "x-") {
				c.Unsupported = append(c.Unsupported, name+"."+key)
			}
		}
		if name == main {
			continue
		} else if d.Image == "" || d.Build != nil {
			c.Unsupported = append(c.Unsupported, "the service "+name+", which has to be built")
		} else if err := c.addService(name, d, dir); err != nil {
			return fmt.Errorf("service %s: %w", name, err)
		}
	}
	c.Hosts = slices.DeleteFunc(c.Hosts, func(name string) bool { return !plainName(name) })
	return c.become(own, dir)
}

// needless keys ask for what all of a sandbox has: one network, and a root with every right.
var needless = strings.Fields(`networks network_mode links ports expose privileged init cap_add security_opt tty stdin_open labels logging
	shm_size ulimits stop_grace_period stop_signal pull_policy`)

func plainName(name string) bool {
	return regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,62}$`).MatchString(name)
}

// readServices merges the files, each on the one before.
func (c *Config) readServices(dir string, files []string) (map[string]declared, error) {
	all := map[string]declared{}
	var variables []string
	for _, file := range files {
		text, err := c.read(resolve(c.Dir, file))
		if err != nil {
			return nil, err
		}
		var tree yaml.Node
		var parsed struct {
			Services map[string]declared
			Include  yaml.Node
		}
		if err = yaml.Unmarshal([]byte(text), &tree); err == nil {
			interpolate(&tree, func(name string) string {
				if variables == nil { // it may hold secrets, and is read only if it is needed
					variables, _ = c.readVariables(filepath.Join(dir, ".env"))
					variables = append([]string{"PWD=" + dir}, variables...)
				}
				return lookup(variables, name)
			})
			err = tree.Decode(&parsed)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if !parsed.Include.IsZero() {
			c.Unsupported = append(c.Unsupported, "include in "+file)
		}
		for name, d := range parsed.Services {
			if all[name] = all[name].then(d); !plainName(name) || len(all) > 64 {
				return nil, fmt.Errorf("%s: %.80q cannot name a service, or there are over 64", file, name)
			}
		}
	}
	return all, nil
}

// startOrder returns the wanted services and those that they depend on, which come first.
func startOrder(all map[string]declared, wanted []string) (order []string) {
	seen := map[string]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			if d, ok := all[name]; ok && !seen[name] {
				seen[name] = true
				visit(slices.Sorted(maps.Keys(d.DependsOn)))
				if shared, ok := strings.CutPrefix(d.Other["network_mode"].Value, "service:"); ok {
					visit([]string{shared})
				}
				order = append(order, name)
			}
		}
	}
	visit(wanted)
	return order
}

// become takes in the service that the sandbox stands for. Its command only keeps a container alive.
func (c *Config) become(d declared, dir string) (err error) {
	c.Image, c.ContainerUser, c.Mounts = d.Image, d.User, d.mounts(dir)
	if c.Literal, err = c.variablesOf(d, dir); err != nil {
		return err
	}
	if d.Build == nil {
		return nil
	}
	b := dockerfile.Build{Args: d.Build.Args, Target: d.Build.Target, Context: resolve(dir, d.Build.Context)}
	return c.setBuild(b, resolve(b.Context, cmp.Or(d.Build.Dockerfile, "Dockerfile")))
}

func (c *Config) variablesOf(d declared, dir string) (env []string, err error) {
	for _, file := range d.EnvFile {
		more, err := c.readVariables(resolve(dir, file))
		if errors.Is(err, fs.ErrNotExist) {
			c.Unsupported = append(c.Unsupported, "the missing "+file)
		} else if err != nil {
			return nil, err
		}
		env = append(env, more...)
	}
	return append(env, pairs(d.Environment)...), nil
}

// readVariables reads a file that the sandbox may not see for itself, so trust names it.
func (c *Config) readVariables(path string) (env []string, err error) {
	text, err := c.read(path)
	if err != nil {
		return nil, err
	}
	if asked := ask("give the sandbox variables from", path); !slices.Contains(c.asks, asked[0]) {
		c.asks = append(c.asks, asked...)
	}
	for _, match := range regexp.MustCompile(`(?m)^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*?)(?: #.*)?[ \t\r]*$)`).FindAllStringSubmatch(text, -1) {
		env = append(env, match[1]+"="+match[2]+match[3]+match[4])
	}
	return env, nil
}
