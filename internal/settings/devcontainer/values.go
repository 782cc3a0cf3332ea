package devcontainer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// commands takes a key that holds a shell command, a list of arguments, or an object of those.
func (c *Config) commands(o *object, key string) ([]string, error) {
	list, err := c.parseCommands(take[json.RawMessage](o, key))
	if err != nil {
		return nil, fmt.Errorf("%s %w", key, err)
	}
	return list, nil
}

func (c *Config) parseCommands(raw json.RawMessage) (list []string, err error) {
	var text string
	var args []string
	var several map[string]json.RawMessage
	switch {
	case raw == nil:
	case json.Unmarshal(raw, &text) == nil:
		text = c.expand(text, nil, nil)
	case json.Unmarshal(raw, &args) == nil:
		for i, arg := range args {
			args[i] = c.expand(arg, nil, nil)
		}
		text = printable.Words(args)
	case json.Unmarshal(raw, &several) != nil:
		return nil, errors.New("is neither a text, a list of texts nor an object of those")
	}
	if text != "" {
		list = append(list, text)
	}
	for _, name := range slices.Sorted(maps.Keys(several)) {
		more, err := c.parseCommands(several[name])
		if err != nil {
			return nil, err
		}
		list = append(list, more...)
	}
	return list, nil
}

// pairs returns VAR=VALUE, in order.
func pairs[T ~string](variables map[string]T) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+string(variables[name]))
	}
	return list
}

// lookup returns a variable's last value.
func lookup(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return map[string]string{"PATH": wire.Path, "HOME": wire.Home}[name]
}

// maxVariable is about the longest that Linux passes to a program.
const maxVariable = 127 << 10

// Environment returns an image's variables, followed by the file's. With a nil
// getenv it takes nothing from the host, and so may be kept in an image.
func (c *Config) Environment(image []string, getenv func(string) string) []string {
	env := slices.Clone(image)
	add := func(list []string, getenv func(string) string) {
		for _, pair := range list {
			pair = c.expand(pair, env, getenv)
			env = append(env, pair[:min(len(pair), maxVariable)]) // or variables that name each other would double at each step
		}
	}
	add(c.inherited, nil)
	env = append(env, c.Literal...)
	add(c.Env, getenv)
	return env
}

// expand fills in the variables of the specification, and leaves any other ${...} for a shell.
func (c *Config) expand(text string, env []string, getenv func(string) string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return regexp.MustCompile(`\$\{[^}]*\}`).ReplaceAllStringFunc(text, func(whole string) string {
		kind, rest, _ := strings.Cut(whole[2:len(whole)-1], ":")
		name, fallback, _ := strings.Cut(rest, ":")
		switch kind {
		case "localWorkspaceFolder", "containerWorkspaceFolder":
			return c.Project
		case "localWorkspaceFolderBasename", "containerWorkspaceFolderBasename":
			return filepath.Base(c.Project)
		case "localEnv", "env":
			if getenv == nil {
				return fallback
			}
			return cmp.Or(getenv(name), fallback)
		case "containerEnv":
			return cmp.Or(lookup(env, name), fallback)
		case "devcontainerId":
			return disk.NameFor(c.Project)
		}
		return whole
	})
}
