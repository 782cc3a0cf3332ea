package devcontainer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// FeatureFile describes a feature, at the top of its folder or archive.
const FeatureFile = "devcontainer-feature.json"

// Wanted is a feature as it is asked for.
type Wanted struct {
	// Source is a registry's reference, an https address, or the absolute path of a folder in the project.
	Source  string
	Options map[string]scalar
	// Manifest is the text of a local one's FeatureFile.
	Manifest string
	// Digest is that of its install.sh, a change to which installs it again.
	Digest string
}

// IsLocal reports whether the guest finds the feature in the project.
func (w Wanted) IsLocal() bool { return filepath.IsAbs(w.Source) }

// A scalar is an option's value as a script gets it.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if *s = scalar(raw); raw[0] == '"' {
		return json.Unmarshal(raw, (*string)(s))
	}
	return nil
}

// A Feature is one whose FeatureFile has been read.
type Feature struct {
	Wanted
	part  Part
	env   []string
	needs []Wanted
	after []string
}

// Dir is where the guest has its files while it is installed.
func (f Feature) Dir() string { return wire.InputDir + "/" + disk.NameFor(f.Source) }

func (c *Config) readFeatures(top *object) (err error) {
	c.Order = take[[]string](top, "overrideFeatureInstallOrder")
	if c.Features, err = c.wanted(take[map[string]json.RawMessage](top, "features")); err != nil {
		return err
	}
	// The list grows by the local features that local ones depend on, since trust has to cover them.
	for i := 0; i < len(c.Features) && i < mostFeatures; i++ {
		w := &c.Features[i]
		if !w.IsLocal() {
			continue
		}
		if w.Manifest, err = c.read(filepath.Join(w.Source, FeatureFile)); err != nil {
			return err
		}
		script, err := c.read(filepath.Join(w.Source, "install.sh"))
		if err != nil {
			return err
		}
		w.Digest = disk.NameFor(script)
		f, err := c.parseFeature(*w, w.Manifest)
		if err != nil {
			return err
		}
		for _, need := range f.needs {
			if need.IsLocal() && !slices.ContainsFunc(c.Features, func(w Wanted) bool { return w.Source == need.Source }) {
				c.Features = append(c.Features, need)
			}
		}
	}
	return nil
}

func (c *Config) wanted(keys map[string]json.RawMessage) (list []Wanted, err error) {
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		w := Wanted{Source: c.featureSource(id)}
		if version := ""; json.Unmarshal(keys[id], &version) == nil {
			w.Options = map[string]scalar{"version": scalar(version)}
		} else if string(keys[id]) == "false" {
			continue
		} else if string(keys[id]) != "true" && json.Unmarshal(keys[id], &w.Options) != nil {
			return nil, fmt.Errorf("the options of the feature %.120q are not an object", id)
		}
		for name, value := range w.Options {
			w.Options[name] = scalar(c.expand(string(value), nil, nil))
		}
		if _, inside := c.inProject(w.Source); w.IsLocal() && !inside || strings.HasPrefix(id, "http://") {
			return nil, fmt.Errorf("the feature %.120q is not in the project, in a registry or at an https address", id)
		}
		list = append(list, w)
	}
	return list, nil
}

func (c *Config) featureSource(id string) string {
	const official = "ghcr.io/devcontainers/features/"
	switch {
	case strings.HasPrefix(id, "./") || strings.HasPrefix(id, "../") || filepath.IsAbs(id):
		return resolve(c.Dir, id)
	case !strings.Contains(id, "/"): // as they were named at first
		return c.featureSource(official + id + ":1")
	case unversioned(id) == official+"docker-outside-of-docker", unversioned(id) == official+"docker-from-docker":
		return official + "docker-in-docker:2" // the host's daemon would be a way out, and this has the same options
	}
	return id
}

func (c *Config) parseFeature(w Wanted, text string) (f Feature, err error) {
	o, err := parseObject(text)
	if err == nil {
		f = Feature{Wanted: w, env: pairs(take[map[string]string](o, "containerEnv"))}
		f.Options = map[string]scalar{}
		for name, option := range take[map[string]struct{ Default scalar }](o, "options") {
			f.Options[name] = option.Default
		}
		maps.Copy(f.Options, w.Options)
		for _, id := range take[[]string](o, "installsAfter") {
			f.after = append(f.after, unversioned(c.featureSource(id)))
		}
		f.needs, err = c.wanted(take[map[string]json.RawMessage](o, "dependsOn"))
		err = cmp.Or(err, c.readPart(o, &f.part))
	}
	own, _, _ := strings.Cut(w.Source, "/")
	elsewhere := func(need Wanted) bool {
		registry, _, _ := strings.Cut(need.Source, "/")
		return need.IsLocal() || strings.Contains(need.Source, "://") || registry != own && registry != "ghcr.io"
	}
	if err == nil && !w.IsLocal() && slices.ContainsFunc(f.needs, elsewhere) {
		// The user has not read it, so it may not send the host to any address that it likes.
		err = errors.New("it depends on a folder or an address, and not on a feature of its own registry or of ghcr.io; copy it into the project")
	}
	if err != nil {
		return f, fmt.Errorf("the feature %s: %w", w.Source, err)
	}
	return f, nil
}

// environment returns the feature's variables, which may name those of env as a Dockerfile's do.
func (f Feature) environment(env []string) (own []string) {
	for _, pair := range f.env {
		pair = os.Expand(pair, func(name string) string {
			name, fallback, _ := strings.Cut(strings.TrimPrefix(name, "containerEnv:"), ":-")
			return cmp.Or(lookup(slices.Concat(env, own), name), fallback)
		})
		own = append(own, pair[:min(len(pair), maxVariable)])
	}
	return own
}

// script runs install.sh as the specification says. The guest copies a local one, so that hidden files stay hidden.
func (f Feature) script(user string, env []string) (script string) {
	if f.IsLocal() {
		script = "# " + f.Digest + "\n" + line("mkdir", "-p", f.Dir()) + line("cp", "-R", f.Source+"/.", f.Dir())
	}
	options := map[string]scalar{"_REMOTE_USER": scalar(user), "_CONTAINER_USER": "root", "_CONTAINER_USER_HOME": "/root"}
	for name, value := range f.Options {
		name = regexp.MustCompile(`\W`).ReplaceAllString(name, "_")
		options[strings.ToUpper(regexp.MustCompile(`^[\d_]+`).ReplaceAllString(name, "_"))] = value
	}
	return script + `home=$(grep "^` + user + `:" /etc/passwd | cut -d: -f6)` + "\n(cd " + f.Dir() + " && chmod +x install.sh && " +
		`env _REMOTE_USER_HOME="${home:-/home/` + user + `}" ` + printable.Words(slices.Concat(env, pairs(options))) + " ./install.sh)\n"
}
