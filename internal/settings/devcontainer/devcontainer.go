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
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/settings/dockerfile"
)

const maxFileSize = 256 << 10

// A Config is what jetable takes from the file.
type Config struct {
	Project string
	// Image is a registry's reference, or empty. With Build, it is the Dockerfile's base.
	Image string
	Build *dockerfile.Build
	// Env holds VAR=VALUE, in which ${...} is yet to be filled in: see Environment.
	Env []string
	// Ports are as for --publish.
	Ports []string
	// Commands are shell commands, to be run once.
	Commands []string
	// Unsupported names what was left out.
	Unsupported []string
	// Content is all that was read, for trust.
	Content []byte
}

// Find returns the path of the project's file, or "".
func Find(project string) string {
	for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		if path := filepath.Join(project, name); project != "" {
			if _, err := os.Lstat(path); err == nil {
				return path
			}
		}
	}
	return ""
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
	c := &Config{Project: project}
	text, err := c.read(path)
	if err != nil {
		return nil, err
	}
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top := &object{}
	if json.Unmarshal(standard, &top.keys) != nil {
		return nil, errors.New("it is not a JSON object")
	}
	for _, key := range []string{"$schema", "name", "customizations", "extensions", "settings"} { // for editors
		delete(top.keys, key)
	}
	if _, ok := top.keys["dockerComposeFile"]; ok { // the rest describes one of its services
		c.Unsupported = slices.Sorted(maps.Keys(top.keys))
		return c, nil
	}

	c.Image = c.expand(take[string](top, "image"), nil, nil)
	if err := c.readBuild(top, filepath.Dir(path)); err != nil {
		return nil, err
	}
	if c.Image != "" && !strings.ContainsAny(c.Image, ":/@") {
		c.Image += ":latest"
	}
	if source, _ := oci.Parse(c.Image, project); source.IsFile() {
		return nil, fmt.Errorf("%q is not a registry's image", c.Image)
	}
	for _, key := range []string{"containerEnv", "remoteEnv"} {
		variables := take[map[string]string](top, key)
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			c.Env = append(c.Env, name+"="+variables[name])
		}
	}
	c.readPorts(top)
	for _, key := range []string{"onCreateCommand", "updateContentCommand", "postCreateCommand"} {
		if err := c.addCommand(take[json.RawMessage](top, key)); err != nil {
			return nil, fmt.Errorf("%s %w", key, err)
		}
	}
	c.Unsupported = append(c.Unsupported, slices.Sorted(maps.Keys(top.keys))...)
	return c, top.err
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
	c.Content = append(fmt.Appendln(c.Content, len(content)), content...)
	text, err := textfile.Decode(content)
	if err != nil {
		return "", fmt.Errorf("cannot read %s in the project: %w", name, err)
	}
	return text, nil
}

func (c *Config) readBuild(top *object, dir string) (err error) {
	build := &object{keys: take[map[string]json.RawMessage](top, "build")}
	file := cmp.Or(take[string](build, "dockerfile"), take[string](build, "dockerFile"), take[string](top, "dockerFile"))
	resolve := func(path string) string {
		if path = c.expand(path, nil, nil); filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(dir, path)
	}
	b := dockerfile.Build{
		Args: take[map[string]string](build, "args"), Target: take[string](build, "target"),
		Context: resolve(cmp.Or(take[string](build, "context"), take[string](top, "context"))),
	}
	for _, key := range slices.Sorted(maps.Keys(build.keys)) {
		c.Unsupported = append(c.Unsupported, "build."+key)
	}
	if file == "" || build.err != nil {
		return build.err
	}
	if name, _ := filepath.Rel(c.Project, b.Context); !filepath.IsLocal(name) {
		return errors.New("the build's context is outside the project")
	}
	for name, value := range b.Args {
		b.Args[name] = c.expand(value, nil, nil)
	}
	if b.Text, err = c.read(resolve(file)); err != nil {
		return err
	}
	if c.Image, err = b.Base(runtime.GOARCH); err == nil {
		_, _, err = b.Script(runtime.GOARCH, nil)
	}
	c.Build = &b
	return err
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
			if _, err := strconv.Atoi(port); err != nil && key == "forwardPorts" { // another container's
				c.Unsupported = append(c.Unsupported, key+" "+port)
			} else {
				c.Ports = append(c.Ports, port)
			}
		}
	}
}

// Asks lists what trusting the file agrees to.
func (c *Config) Asks() []string {
	var asks []string
	add := func(what string, values ...string) {
		for _, value := range values {
			if value != "" {
				asks = append(asks, what+" = "+strconv.Quote(value))
			}
		}
	}
	add("image", c.Image)
	if c.Build != nil {
		asks = append(asks, "and the commands of its Dockerfile")
	}
	add("env", c.Env...)
	add("publish", c.Ports...)
	add("setup", c.Commands...)
	return asks
}
