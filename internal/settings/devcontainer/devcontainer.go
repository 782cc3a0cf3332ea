// Package devcontainer reads a project's devcontainer.json.
//
// The file comes with a clone, or from an agent. Nothing in it is run on the
// host, and no file outside the project is read for it.
package devcontainer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/settings/dockerfile"
)

const maxFileSize = 256 << 10

// A Config is what jetable takes from the file, and from those that it names.
// It travels to a server as JSON, where an older jetable refuses only the keys that are in use and that it does not know.
type Config struct {
	Project string
	// Image is a registry's reference, or empty. With Build, it is the Dockerfile's base.
	Image string
	Build *dockerfile.Build
	Part
	// Ports are as for --publish.
	Ports []string
	// Features are yet to be fetched.
	Features []Wanted `json:",omitempty"`
	// Services are those of compose, but for the one that the sandbox is, each after those that it depends on.
	Services []Service `json:",omitempty"`
	// Unsupported names what was left out.
	Unsupported []string
	// Content is all that was read, for trust.
	Content []byte

	// Dir holds the file. It is kept only for features.
	Dir string `json:",omitempty"`
	// Workspace is where the file expects the project to be.
	Workspace string `json:",omitempty"`
	// Initialize is meant for the host, and runs in the guest.
	Initialize []string `json:",omitempty"`
	// Order is overrideFeatureInstallOrder, and Hosts are the names of compose's services.
	Order, Hosts []string `json:",omitempty"`
	// Literal comes from compose, and inherited from the image and its features. The
	// user has not read those as a part of this file, so they get no variable of the host's.
	Literal []string `json:",omitempty"`

	inherited []string
	// asks holds what trust agrees to that no other field tells.
	asks []string
}

// An object is a JSON object, whose keys are taken out as they are understood.
type object struct {
	keys map[string]json.RawMessage
	err  error
}

func take[T any](o *object, key string) (value T) {
	if raw, ok := o.keys[key]; ok && json.Unmarshal(raw, &value) != nil {
		o.err = cmp.Or(o.err, fmt.Errorf("%s has the wrong kind of value", key))
	}
	delete(o.keys, key)
	return value
}

// Read reads the file that Find found.
func Read(project, path string) (*Config, error) {
	c := &Config{Project: project, Dir: filepath.Dir(path)}
	text, err := c.read(path)
	if err != nil {
		return nil, err
	}
	top, err := parseObject(text)
	if err != nil {
		return nil, err
	}
	// The first are for editors. A sandbox always has a root with every right, an init, and the user's own id.
	for _, key := range strings.Fields(`$schema name customizations extensions settings portsAttributes otherPortsAttributes postAttachCommand
		shutdownAction waitFor userEnvProbe privileged init capAdd securityOpt updateRemoteUserUID overrideCommand`) {
		delete(top.keys, key)
	}
	c.Workspace = c.expand(take[string](top, "workspaceFolder"), nil, nil)
	c.Image = c.expand(take[string](top, "image"), nil, nil)
	if err := cmp.Or(c.readBuild(top), c.readCompose(top)); err != nil {
		return nil, err
	}
	if c.Image, err = Reference(c.Image); err != nil {
		return nil, err
	}
	c.readPorts(top)
	if c.Initialize, err = c.commands(top, "initializeCommand"); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.readPart(top, &c.Part), c.readWorkspace(top), c.readFeatures(top)); err != nil {
		return nil, err
	}
	c.Unsupported = append(c.Unsupported, slices.Sorted(maps.Keys(top.keys))...)
	if len(c.Features) == 0 {
		c.Dir = ""
	}
	// Trust from a release that left these out does not cover them.
	for _, ask := range c.laterAsks() {
		c.Content = fmt.Appendln(c.Content, ask)
	}
	return c, top.err
}

func parseObject(text string) (*object, error) {
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top := &object{}
	if json.Unmarshal(standard, &top.keys) != nil {
		return nil, errors.New("it is not a JSON object")
	}
	return top, nil
}

// read returns the text of a file of the project.
func (c *Config) read(path string) (string, error) {
	root, err := os.OpenRoot(c.Project)
	if err != nil {
		return "", err
	}
	defer root.Close()
	name, _ := filepath.Rel(c.Project, path)
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", fmt.Errorf("cannot read %s in the project: %w", name, errors.Unwrap(err))
	}
	defer f.Close()
	content, err := textfile.ReadOpen(f, maxFileSize)
	if err != nil {
		return "", err
	}
	if c.Content = append(fmt.Appendln(c.Content, len(content)), content...); len(c.Content) > 32*maxFileSize {
		return "", errors.New("the files that it names are over 8 MiB in all")
	}
	text, err := textfile.Decode(content)
	if err != nil {
		return "", fmt.Errorf("cannot read %s in the project: %w", name, err)
	}
	return text, nil
}

func (c *Config) readPorts(top *object) {
	for _, key := range []string{"forwardPorts", "appPort"} {
		raw := take[json.RawMessage](top, key)
		var list []json.RawMessage
		if raw != nil && json.Unmarshal(raw, &list) != nil {
			list = []json.RawMessage{raw}
		}
		for _, item := range list {
			port := strings.TrimPrefix(strings.Trim(string(item), `"`), "localhost:")
			if host, number, _ := strings.Cut(port, ":"); slices.Contains(c.Hosts, host) { // services share the sandbox's network
				port = number
			}
			if _, err := strconv.Atoi(port); err != nil && key == "forwardPorts" { // another container's
				c.Unsupported = append(c.Unsupported, key+" "+port)
			} else {
				c.Ports = append(c.Ports, port)
			}
		}
	}
}
