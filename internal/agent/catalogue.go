package agent

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/rule"
)

//go:embed builtin/*.toml
var builtin embed.FS

// A Catalogue holds agents by name.
type Catalogue map[string]*Definition

// BuiltinNames returns the names of the agents that come with jetable, without parsing them.
func BuiltinNames() (names []string) {
	entries, _ := builtin.ReadDir("builtin")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".toml"))
	}
	return names
}

// Builtin returns the agents that come with jetable.
func Builtin() Catalogue {
	c := Catalogue{}
	paths, _ := fs.Glob(builtin, "builtin/*.toml")
	for _, path := range paths {
		text, _ := builtin.ReadFile(path)
		if err := c.read(path, string(text)); err != nil {
			panic(err)
		}
	}
	return c
}

// Load returns the built-in agents with the user's additions and changes. user may be nil.
func Load(user *settings.File) (Catalogue, error) {
	c := Builtin()
	if user == nil {
		return c, nil
	}
	return c, c.read(user.Path, user.Text)
}

// Get returns the agent of that name.
func (c Catalogue) Get(name string) (*Definition, error) {
	if d, ok := c[name]; ok {
		return d, nil
	}
	return nil, fmt.Errorf("there is no agent %q; %s", name, settings.Suggest(name, c.Names()))
}

// Names returns the agents' names in order.
func (c Catalogue) Names() []string { return slices.Sorted(maps.Keys(c)) }

// Presets returns each agent's hosts, for @NAME in rules.
func (c Catalogue) Presets() map[string][]string {
	presets := map[string][]string{}
	for name, d := range c {
		presets[name] = d.Hosts
	}
	return presets
}

func (c Catalogue) read(path, text string) error {
	var file struct {
		Agents map[string]Definition `toml:"agents"`
	}
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if err = explain(path, err); err != nil {
		return err
	}
	for name, given := range file.Agents {
		d := cmp.Or(c[name], &Definition{Name: name, Title: name})
		d.update(given)
		if err := d.check(); err != nil {
			return fmt.Errorf("%s: [agents.%s]: %w", path, name, err)
		}
		c[name] = d
	}
	return nil
}

// explain passes over the keys outside [agents], which are package config's.
func explain(path string, err error) error {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, missing := range strict.Errors {
			if key := missing.Key(); len(key) > 1 && key[0] == "agents" {
				line, _ := missing.Position()
				return fmt.Errorf("%s:%d: unknown key %q for an agent; %s", path, line, key[len(key)-1], settings.Suggest(key[len(key)-1], keyNames()))
			}
		}
		return nil
	}
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decode.Position()
		return fmt.Errorf("%s:%d: this value is of the wrong kind for an agent; docs/agents.md lists the keys", path, line)
	}
	return err
}

func keyNames() (names []string) {
	for _, t := range []reflect.Type{reflect.TypeFor[Definition](), reflect.TypeFor[Key](), reflect.TypeFor[Seed](), reflect.TypeFor[Habits]()} {
		for field := range t.Fields() {
			if name := field.Tag.Get("toml"); name != "-" {
				names = append(names, name)
			}
		}
	}
	return names
}

// update takes the fields that given sets. Env and Files add to what is there.
func (d *Definition) update(given Definition) {
	env := map[string]string{}
	maps.Copy(env, d.Env)
	maps.Copy(env, given.Env)
	given.Env, given.Files = env, append(d.Files, given.Files...)
	to, from := reflect.ValueOf(d).Elem(), reflect.ValueOf(given)
	for i := range from.NumField() {
		if !from.Field(i).IsZero() {
			to.Field(i).Set(from.Field(i))
		}
	}
}

func (d *Definition) check() error {
	if name, err := settings.ParseName(d.Name); err != nil || name != d.Name {
		return errors.New("name an agent with small letters, digits, - and _")
	}
	if len(d.Command) == 0 {
		return fmt.Errorf(`it has no command; add command = [%q]`, d.Name)
	}
	hosts := slices.Concat(d.Hosts, d.Readable())
	for _, key := range d.Keys {
		if key.Variable == "" || key.Host == "" {
			return errors.New(`write each key as { variable = "MY_API_KEY", host = "api.example.com" }`)
		}
		hosts = append(hosts, key.Host)
	}
	for _, host := range hosts {
		if _, err := rule.Parse(host); err != nil {
			return err
		}
	}
	for _, path := range slices.Concat(d.Copy, d.Conversations, []string{cmp.Or(d.Login, "none")}) {
		if !filepath.IsLocal(path) || filepath.Clean(path) == "." || strings.HasPrefix(path, "~") {
			return fmt.Errorf("%q is not inside the home folder; write it as .tool/settings.json", path)
		}
	}
	for _, table := range d.MCP {
		if file, keys := table.split(nil); len(keys) == 0 || file == "" {
			return errors.New(`write each of mcp as ".tool/settings.json#mcpServers"`)
		}
	}
	for _, seed := range d.Files {
		if seed.Path == "" || seed.When != "" && !slices.Contains(conditions, seed.When) {
			return errors.New(`each of its files needs a path, and "when" is base, login, key, model, asks or present`)
		}
	}
	return nil
}
