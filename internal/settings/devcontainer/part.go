package devcontainer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

// A Part holds the keys that the file, an image's label and a feature may all have.
type Part struct {
	// Env holds VAR=VALUE, in which ${...} is yet to be filled in: see Environment.
	Env []string

	remoteUser, containerUser string
	// once holds the commands of each of onceKeys.
	once                [3][]string
	entrypoints, starts []string
	mounts              []mount
}

var onceKeys = [3]string{"onCreateCommand", "updateContentCommand", "postCreateCommand"}

// Commands are shell commands, to be run once.
func (p Part) Commands() []string { return slices.Concat(p.once[:]...) }

// User is the name that the image has for the person who works in it. It is empty for root, which is not jetable's user.
func (p Part) User() string {
	name, _, _ := strings.Cut(cmp.Or(p.remoteUser, p.containerUser), ":")
	if name == "root" || name == wire.User || !regexp.MustCompile(`^[a-z_][a-z0-9_-]{0,31}$`).MatchString(name) {
		return ""
	}
	return name
}

// readPart adds an object's keys to p.
func (c *Config) readPart(o *object, p *Part) (err error) {
	next := Part{
		Env:        slices.Concat(pairs(take[map[string]string](o, "containerEnv")), pairs(take[map[string]string](o, "remoteEnv"))),
		remoteUser: c.expand(take[string](o, "remoteUser"), nil, nil), containerUser: c.expand(take[string](o, "containerUser"), nil, nil),
	}
	for i, key := range onceKeys {
		if next.once[i], err = c.commands(o, key); err != nil {
			return err
		}
	}
	if next.starts, err = c.commands(o, "postStartCommand"); err != nil {
		return err
	}
	if next.entrypoints, err = c.commands(o, "entrypoint"); err != nil {
		return err
	}
	for _, raw := range take[[]json.RawMessage](o, "mounts") {
		m, err := c.parseMount(raw)
		if err != nil {
			return err
		}
		next.mounts = append(next.mounts, m)
	}
	*p = p.then(next)
	return o.err
}

// then merges as the specification says: lists gather, and the last user wins.
func (p Part) then(next Part) Part {
	p.Env, p.mounts = slices.Concat(p.Env, next.Env), slices.Concat(p.mounts, next.mounts)
	p.remoteUser, p.containerUser = cmp.Or(next.remoteUser, p.remoteUser), cmp.Or(next.containerUser, p.containerUser)
	for i := range p.once {
		p.once[i] = slices.Concat(p.once[i], next.once[i])
	}
	p.starts, p.entrypoints = slices.Concat(p.starts, next.starts), slices.Concat(p.entrypoints, next.entrypoints)
	return p
}

// With returns the configuration on top of an image's devcontainer.metadata label, and of the features.
// Neither can publish a port or read a variable of the host.
func (c *Config) With(label string, features []Feature) (*Config, error) {
	var below Part
	if label = strings.TrimSpace(label); strings.HasPrefix(label, "{") {
		label = "[" + label + "]"
	}
	var entries []map[string]json.RawMessage
	err := json.Unmarshal([]byte(cmp.Or(label, "[]")), &entries)
	for _, keys := range entries {
		err = cmp.Or(err, c.readPart(&object{keys: keys}, &below))
	}
	if err != nil {
		return nil, fmt.Errorf("the image's label devcontainer.metadata is damaged: %w; choose another image", err)
	}
	for _, feature := range features {
		below = below.then(feature.part)
	}
	merged := *c
	merged.Part = below.then(c.Part)
	merged.inherited, merged.Env = below.Env, c.Env
	return &merged, nil
}
