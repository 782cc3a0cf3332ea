package devcontainer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"go.yaml.in/yaml/v3"

	"github.com/jetable/jetable/internal/wire"
)

// declared is a service as a compose file has it.
type declared struct {
	Image, User, Restart, Hostname string

	ContainerName string `yaml:"container_name"`
	WorkingDir    string `yaml:"working_dir"`
	Build         *composeBuild
	Command       arguments
	Entrypoint    arguments
	Environment   mapping
	EnvFile       paths   `yaml:"env_file"`
	DependsOn     mapping `yaml:"depends_on"`
	Profiles      []string
	Volumes       []volume
	Healthcheck   struct{ Test paths }
	Other         map[string]yaml.Node `yaml:",inline"`
}

// then lays a later file's service over d.
func (d declared) then(next declared) declared {
	next.Image, next.User, next.Restart = cmp.Or(next.Image, d.Image), cmp.Or(next.User, d.User), cmp.Or(next.Restart, d.Restart)
	next.Hostname, next.ContainerName = cmp.Or(next.Hostname, d.Hostname), cmp.Or(next.ContainerName, d.ContainerName)
	next.WorkingDir = cmp.Or(next.WorkingDir, d.WorkingDir)
	if a, b := d.Build, next.Build; a != nil && b != nil {
		next.Build = &composeBuild{cmp.Or(b.Context, a.Context), cmp.Or(b.Dockerfile, a.Dockerfile), cmp.Or(b.Target, a.Target), overlay(a.Args, b.Args)}
	}
	next.Build = cmp.Or(next.Build, d.Build)
	next.Command, next.Entrypoint = given(next.Command, d.Command), given(next.Entrypoint, d.Entrypoint)
	next.Healthcheck.Test, next.Profiles = given(next.Healthcheck.Test, d.Healthcheck.Test), given(next.Profiles, d.Profiles)
	next.Environment, next.DependsOn, next.Other = overlay(d.Environment, next.Environment), overlay(d.DependsOn, next.DependsOn), overlay(d.Other, next.Other)
	next.EnvFile, next.Volumes = slices.Concat(d.EnvFile, next.EnvFile), slices.Concat(d.Volumes, next.Volumes)
	return next
}

func given[S ~[]string](list, otherwise S) S {
	if list == nil {
		return otherwise
	}
	return list
}

func overlay[M ~map[string]V, V string | yaml.Node](below, above M) M {
	merged := M{}
	maps.Copy(merged, below)
	maps.Copy(merged, above)
	return merged
}

func (d declared) mounts(dir string) (mounts []Mount) {
	for _, v := range d.Volumes {
		m := Mount{Target: resolve("/", v.Target)}
		if rest, ok := strings.CutPrefix(v.Source, "~"); ok {
			m.Source = resolve("/", wire.Home+rest)
		} else if strings.HasPrefix(v.Source, ".") || strings.HasPrefix(v.Source, "/") || v.Type == "bind" {
			m.Source = resolve(dir, v.Source)
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// interpolate fills in $NAME, ${NAME} and ${NAME:-DEFAULT}.
func interpolate(node *yaml.Node, value func(string) string) {
	variable := regexp.MustCompile(`\$(?:\$|([a-zA-Z_]\w*)|\{(\w+)(?::?([-+?])([^}]*))?\})`)
	for queue, room := []*yaml.Node{node}, 4*maxFileSize; len(queue) > 0; queue = append(queue[1:], queue[0].Content...) {
		queue[0].Value = variable.ReplaceAllStringFunc(queue[0].Value, func(whole string) string {
			if whole == "$$" || room < 0 {
				return "$"
			}
			match := variable.FindStringSubmatch(whole)
			found := value(match[1] + match[2])
			if room -= len(found); match[3] == "-" && found == "" || match[3] == "+" && found != "" {
				return match[4]
			}
			return found
		})
	}
}

// Each of these has a short form and a long one.
type (
	composeBuild struct {
		Context, Dockerfile, Target string
		Args                        mapping
	}
	volume    struct{ Type, Source, Target string }
	arguments []string
	paths     []string
	mapping   map[string]string
)

func (b *composeBuild) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&b.Context)
	}
	type long composeBuild
	return node.Decode((*long)(b))
}

func (v *volume) UnmarshalYAML(node *yaml.Node) error {
	type long volume
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*long)(v))
	}
	if parts := strings.Split(node.Value, ":"); len(parts) > 1 {
		v.Source, v.Target = parts[0], parts[1]
	} else {
		v.Target = node.Value
	}
	return nil
}

func (a *arguments) UnmarshalYAML(node *yaml.Node) (err error) {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(a))
	}
	*a, err = shellquote.Split(node.Value)
	return err
}

func (p *paths) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*p = paths{node.Value}
	}
	for _, item := range node.Content {
		var long struct{ Path string }
		if item.Decode(&long.Path) != nil {
			if err := item.Decode(&long); err != nil {
				return err
			}
		}
		*p = append(*p, long.Path)
	}
	return nil
}

func (m *mapping) UnmarshalYAML(node *yaml.Node) error {
	*m = mapping{}
	if list := []string{}; node.Decode(&list) == nil {
		for _, pair := range list {
			name, value, _ := strings.Cut(pair, "=")
			(*m)[name] = value
		}
		return nil
	}
	var long map[string]yaml.Node
	err := node.Decode(&long)
	for name, value := range long {
		(*m)[name] = cmp.Or(value.Alias, &value).Value
	}
	return err
}
