package devcontainer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/settings/dockerfile"
)

// Reference completes the name of an image, and refuses that of a file on the host.
func Reference(image string) (string, error) {
	if image != "" && !strings.ContainsAny(image, ":/@") {
		image += ":latest"
	}
	source, _ := oci.Parse(image, "/")
	if again, _ := oci.Parse(string(source), "/"); source.IsFile() || again != source {
		return "", fmt.Errorf("%q is not a registry's image", image)
	}
	return string(source), nil
}

// resolve makes absolute a path that starts from dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// inProject returns the way from the project to an absolute path in it.
func (c *Config) inProject(path string) (string, bool) {
	name, err := filepath.Rel(c.Project, path)
	return name, err == nil && filepath.IsLocal(name)
}

func (c *Config) readBuild(top *object) error {
	build := &object{keys: take[map[string]json.RawMessage](top, "build")}
	file := cmp.Or(take[string](build, "dockerfile"), take[string](build, "dockerFile"), take[string](top, "dockerFile"))
	b := dockerfile.Build{
		Args: take[map[string]string](build, "args"), Target: take[string](build, "target"),
		Context: resolve(c.Dir, c.expand(cmp.Or(take[string](build, "context"), take[string](top, "context")), nil, nil)),
	}
	delete(build.keys, "cacheFrom") // it only saves time
	for _, key := range slices.Sorted(maps.Keys(build.keys)) {
		c.Unsupported = append(c.Unsupported, "build."+key)
	}
	if file == "" || build.err != nil {
		return build.err
	}
	for name, value := range b.Args {
		b.Args[name] = c.expand(value, nil, nil)
	}
	return c.setBuild(b, resolve(c.Dir, c.expand(file, nil, nil)))
}

// setBuild reads and checks the build's Dockerfile.
func (c *Config) setBuild(b dockerfile.Build, file string) (err error) {
	if _, ok := c.inProject(b.Context); !ok {
		return errors.New("the build's context is outside the project")
	}
	if b.Text, err = c.read(file); err != nil {
		return err
	}
	images, err := b.Images(runtime.GOARCH)
	if err != nil {
		return err
	}
	for _, image := range images[1:] {
		if _, err := Reference(image); err != nil {
			return err
		}
		c.asks = append(c.asks, ask("copy from", image)...)
	}
	c.Image, c.Build = images[0], &b
	return nil
}
