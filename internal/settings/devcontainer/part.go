package devcontainer

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

// A Part holds the keys that the file, an image's label and a feature may all have.
type Part struct {
	// Env holds VAR=VALUE, in which ${...} is yet to be filled in: see Environment.
	Env []string

	RemoteUser, ContainerUser string `json:",omitempty"`
	// These are shell commands that run once, in this order. Commands are postCreateCommand's.
	OnCreate, UpdateContent, Commands []string `json:",omitempty"`
	// These run at each start.
	Entrypoints, Starts []string `json:",omitempty"`
	Mounts              []Mount  `json:",omitempty"`
}

// Once returns the commands that run once.
func (p Part) Once() []string { return slices.Concat(p.OnCreate, p.UpdateContent, p.Commands) }

// User is the name that the image has for the person who works in it. It is empty for root, which is not jetable's user.
func (p Part) User() string {
	name, _, _ := strings.Cut(cmp.Or(p.RemoteUser, p.ContainerUser), ":")
	if name == "root" || name == wire.User || !regexp.MustCompile(`^[a-z_][a-z0-9_-]{0,31}$`).MatchString(name) {
		return ""
	}
	return name
}

// readPart adds an object's keys to p.
func (c *Config) readPart(o *object, p *Part) (err error) {
	next := Part{
		Env:        slices.Concat(pairs(take[map[string]string](o, "containerEnv")), pairs(take[map[string]string](o, "remoteEnv"))),
		RemoteUser: c.expand(take[string](o, "remoteUser"), nil, nil), ContainerUser: c.expand(take[string](o, "containerUser"), nil, nil),
	}
	for key, list := range map[string]*[]string{
		"onCreateCommand": &next.OnCreate, "updateContentCommand": &next.UpdateContent, "postCreateCommand": &next.Commands,
		"entrypoint": &next.Entrypoints, "postStartCommand": &next.Starts,
	} {
		if *list, err = c.commands(o, key); err != nil {
			return err
		}
	}
	for _, raw := range take[[]json.RawMessage](o, "mounts") {
		m, err := c.parseMount(raw)
		if err != nil {
			return err
		}
		next.Mounts = append(next.Mounts, m)
	}
	*p = p.then(next)
	return o.err
}

// then merges as the specification says: lists gather, and the last user wins.
func (p Part) then(next Part) Part {
	p.Env, p.Mounts = slices.Concat(p.Env, next.Env), slices.Concat(p.Mounts, next.Mounts)
	p.RemoteUser, p.ContainerUser = cmp.Or(next.RemoteUser, p.RemoteUser), cmp.Or(next.ContainerUser, p.ContainerUser)
	p.OnCreate, p.UpdateContent = slices.Concat(p.OnCreate, next.OnCreate), slices.Concat(p.UpdateContent, next.UpdateContent)
	p.Commands = slices.Concat(p.Commands, next.Commands)
	p.Starts, p.Entrypoints = slices.Concat(p.Starts, next.Starts), slices.Concat(p.Entrypoints, next.Entrypoints)
	return p
}

// With returns the configuration on top of an image's devcontainer.metadata label, and of the features.
// Neither can publish a port or read a variable of the host.
func (c *Config) With(label string, features []Feature) *Config {
	var below Part
	if label = strings.TrimSpace(label); strings.HasPrefix(label, "{") {
		label = "[" + label + "]"
	}
	var entries []map[string]json.RawMessage
	err := json.Unmarshal([]byte(cmp.Or(label, "[]")), &entries)
	for _, keys := range entries {
		err = cmp.Or(err, c.readPart(&object{keys: keys}, &below))
	}
	merged := *c
	if err != nil {
		below, merged.Unsupported = Part{}, append(slices.Clip(c.Unsupported), "the image's damaged label devcontainer.metadata")
	}
	for _, feature := range features {
		below = below.then(feature.part)
	}
	merged.Part = below.then(c.Part)
	merged.inherited, merged.Env = below.Env, c.Env
	return &merged
}
