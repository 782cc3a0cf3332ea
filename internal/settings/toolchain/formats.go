package toolchain

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var formats = []struct {
	name  string
	parse func(text string) ([]Tool, error)
}{
	{"go.mod", goMod}, {"package.json", packageJSON},
	{".node-version", versionOf("node")}, {".nvmrc", versionOf("node")}, {".python-version", python}, {".ruby-version", ruby},
	{"rust-toolchain", rust}, {"rust-toolchain.toml", rust},
	{".tool-versions", toolVersions}, {".config/mise.toml", mise}, {"mise.toml", mise}, {".mise.toml", mise},
}

// rows returns the words of each line that has any, without comments.
func rows(text string) (list [][]string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			list = append(list, words)
		}
	}
	return list
}

func versionOf(name string) func(string) ([]Tool, error) {
	return func(text string) ([]Tool, error) {
		if list := rows(text); len(list) > 0 {
			return []Tool{{Name: name, Version: list[0][0]}}, nil
		}
		return nil, nil
	}
}

// python passes over the name of one of pyenv's virtual environments.
func python(text string) ([]Tool, error) {
	tools, err := versionOf("python")(text)
	return slices.DeleteFunc(tools, func(t Tool) bool { return !regexp.MustCompile(`^(\d|pypy)`).MatchString(t.Version) }), err
}

func ruby(text string) ([]Tool, error) { return versionOf("ruby")(strings.TrimPrefix(text, "ruby-")) }

func toolVersions(text string) (tools []Tool, err error) {
	for _, words := range rows(text) {
		if len(words) < 2 {
			return nil, fmt.Errorf("%.40s has no version", words[0])
		}
		tools = append(tools, Tool{Name: words[0], Version: words[1]})
	}
	return tools, nil
}

func goMod(text string) ([]Tool, error) {
	for _, directive := range []string{`toolchain\s+go`, `go\s+`} {
		if match := regexp.MustCompile(`(?m)^` + directive + `(1\.[\w.]+)`).FindStringSubmatch(text); match != nil {
			return []Tool{{Name: "go", Version: match[1], AnyWillDo: true}}, nil
		}
	}
	return nil, nil
}

func packageJSON(text string) ([]Tool, error) {
	var manifest struct{ PackageManager string }
	if !strings.Contains(text, `"packageManager"`) {
		return nil, nil
	} else if err := json.Unmarshal([]byte(text), &manifest); err != nil || manifest.PackageManager == "" {
		return nil, err
	}
	match := regexp.MustCompile(`^(npm|pnpm|yarn|bun)@(\d[\w.-]*)`).FindStringSubmatch(manifest.PackageManager)
	if match == nil {
		return nil, errors.New("packageManager is not a version of npm, pnpm, yarn or bun")
	}
	return []Tool{{Name: match[1], Version: match[2]}}, nil
}

func rust(text string) ([]Tool, error) {
	if !strings.Contains(text, "=") {
		return versionOf("rust")(text)
	}
	var file struct {
		Toolchain struct {
			Channel, Profile    string
			Components, Targets []string
		}
	}
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		return nil, err
	}
	t := file.Toolchain
	options := map[string]string{"profile": t.Profile, "components": strings.Join(t.Components, ","), "targets": strings.Join(t.Targets, ",")}
	maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
	return []Tool{{Name: "rust", Version: cmp.Or(t.Channel, "stable"), Options: options}}, nil
}

// mise reads the table of tools. Each is a version, a table with one, or a list of those, whose first counts.
func mise(text string) (tools []Tool, err error) {
	var file struct{ Tools map[string]any }
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Tools)) {
		t, value := Tool{Name: name}, file.Tools[name]
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		if table, ok := value.(map[string]any); ok {
			t.Options, value = map[string]string{}, table["version"]
			for option, given := range table {
				switch given.(type) {
				case string, bool:
					t.Options[option] = fmt.Sprint(given)
				}
			}
			delete(t.Options, "version")
		}
		t.Version, _ = value.(string)
		tools = append(tools, t)
	}
	return tools, nil
}
