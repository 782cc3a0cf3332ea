package preset

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func (p *Packages) npm(h host, image Image) {
	prefix := cmp.Or(h.env("npm_config_prefix", "NPM_CONFIG_PREFIX"), filepath.Dir(filepath.Dir(h.program("node"))))
	rc := p.readINI(
		h.system("etc/npmrc"),
		cmp.Or(h.env("npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"), filepath.Join(prefix, "etc/npmrc")),
		cmp.Or(h.env("npm_config_userconfig", "NPM_CONFIG_USERCONFIG"), h.home(".npmrc")),
	)
	registry := mirrors(cmp.Or(h.env("npm_config_registry", "NPM_CONFIG_REGISTRY"), h.expandURL(rc["registry"])))
	if len(registry) > 0 {
		p.setenv(registry[0], "npm_config_registry")
	} else {
		registry = mirrors(image.NPM...)
	}
	p.allow("npm", registry...)
	p.NPM = map[string]string{}
	if len(registry) > 0 {
		p.NPM[""] = registry[0]
		// Yarn has a default of its own, and neither it nor Corepack reads npm's.
		p.setenv(strings.TrimSuffix(registry[0], "/"), "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY")
	}
	for _, name := range slices.Sorted(maps.Keys(rc)) {
		scope, isRegistry := strings.CutSuffix(name, ":registry")
		if scoped := mirrors(h.expandURL(rc[name])); len(scoped) > 0 && isRegistry && strings.HasPrefix(scope, "@") {
			p.NPM[scope] = scoped[0]
			p.allow("npm", scoped...)
			p.Files["/home/agent/.npmrc"] += name + "=" + scoped[0] + "\n"
		}
	}
}

// expandURL fills in ${VAR} as npm does, but not in a path, where it is likely to be a token.
func (h host) expandURL(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		if _, path, _ := strings.Cut(rest, "/"); strings.Contains(path, "${") {
			return ""
		}
	}
	return os.Expand(address, h.getenv)
}

func (p *Packages) golang(h host, image Image) {
	userDir := cmp.Or(h.env("XDG_CONFIG_HOME"), h.home(".config"))
	if runtime.GOOS == "darwin" {
		userDir = h.home("Library/Application Support")
	}
	root := cmp.Or(h.env("GOROOT"), filepath.Dir(filepath.Dir(h.program("go"))))
	files := p.readINI(filepath.Join(root, "go.env"), cmp.Or(h.env("GOENV"), filepath.Join(userDir, "go/env")))
	setting := func(name string) string { return cmp.Or(h.env(name), files[name]) }

	listed := strings.FieldsFunc(setting("GOPROXY"), func(r rune) bool { return r == ',' || r == '|' })
	var proxies []string
	for _, proxy := range listed {
		if strings.Contains(proxy, ".") && !strings.Contains(proxy, ":/") {
			proxy = "https://" + proxy
		}
		proxies = append(proxies, mirrors(proxy)...)
	}
	if len(proxies) == 0 {
		p.allow("go", image.Go...)
		return
	}
	p.allow("go", proxies...)
	if slices.Contains(listed, "direct") {
		proxies = append(proxies, "direct")
	}
	p.setenv(strings.Join(proxies, ","), "GOPROXY")

	// GOSUMDB is "off", or NAME[+KEY] [URL].
	if words := strings.Fields(setting("GOSUMDB")); len(words) > 0 {
		name, _, _ := strings.Cut(words[0], "+")
		address := mirrors(words[1:]...)
		if name != "off" {
			p.allow("go", append(address, "https://"+name)[0])
		}
		p.setenv(strings.Join(append(words[:1], address...), " "), "GOSUMDB")
	}
	for _, name := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		if value := setting(name); value != "" {
			p.setenv(value, name)
		}
	}
}

func (p *Packages) pip(h host, image Image) {
	conf := p.readINI(
		h.system("etc/xdg/pip/pip.conf"), h.system("etc/pip.conf"),
		h.home(".pip/pip.conf"), h.home("Library/Application Support/pip/pip.conf"),
		filepath.Join(cmp.Or(h.env("XDG_CONFIG_HOME"), h.home(".config")), "pip/pip.conf"),
		h.env("PIP_CONFIG_FILE"),
	)
	setting := func(name string, variables ...string) []string {
		other := strings.ReplaceAll(name, "-", "_")
		value := cmp.Or(h.env(variables...), conf["install."+name], conf["install."+other], conf["global."+name], conf["global."+other])
		return strings.Fields(value)
	}
	index := mirrors(setting("index-url", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")...)
	if len(index) > 0 {
		p.setenv(index[0], "PIP_INDEX_URL", "UV_DEFAULT_INDEX")
	} else if index = mirrors(image.Pip...); len(index) == 0 {
		index = []string{"https://pypi.org"}
	}
	extra := mirrors(setting("extra-index-url", "PIP_EXTRA_INDEX_URL")...)
	if len(extra) > 0 {
		p.setenv(strings.Join(extra, " "), "PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL")
	}
	if trusted := setting("trusted-host", "PIP_TRUSTED_HOST"); len(trusted) > 0 {
		p.setenv(strings.Join(trusted, " "), "PIP_TRUSTED_HOST")
	}
	p.allow("pip", append(index, extra...)...)
	if slices.Contains(p.Rules["pip"], "pypi.org") {
		p.allow("pip", "https://files.pythonhosted.org")
	}
}

// cargoConfig is the part of cargo's configuration that names registries.
type cargoConfig struct {
	Source     map[string]cargoSource `toml:"source,omitempty"`
	Registries map[string]cargoSource `toml:"registries,omitempty"`
}

type cargoSource struct {
	ReplaceWith string `toml:"replace-with,omitempty"`
	Registry    string `toml:"registry,omitempty"`
	Index       string `toml:"index,omitempty"`
}

func (p *Packages) cargo(h host) {
	dir := cmp.Or(h.env("CARGO_HOME"), h.home(".cargo"))
	var theirs cargoConfig
	_ = toml.Unmarshal([]byte(cmp.Or(p.read(filepath.Join(dir, "config")), p.read(filepath.Join(dir, "config.toml")))), &theirs)

	usable := func(index string) string {
		address, sparse := strings.CutPrefix(index, "sparse+")
		u := mirror(address)
		if u == nil {
			return ""
		}
		p.allow("cargo", address)
		if sparse {
			return "sparse+" + u.String()
		}
		return u.String()
	}
	ours := cargoConfig{Source: map[string]cargoSource{}, Registries: map[string]cargoSource{}}
	for _, name := range slices.Sorted(maps.Keys(theirs.Registries)) {
		if index := usable(theirs.Registries[name].Index); index != "" {
			ours.Registries[name] = cargoSource{Index: index}
		}
	}
	name := theirs.Source["crates-io"].ReplaceWith
	if index := usable(theirs.Source[name].Registry); index != "" {
		ours.Source[name] = cargoSource{Registry: index}
	}
	if ours.Source[name].Registry != "" || ours.Registries[name].Index != "" {
		ours.Source["crates-io"] = cargoSource{ReplaceWith: name}
	} else {
		p.allow("cargo", "https://index.crates.io", "https://static.crates.io")
	}
	if text, err := toml.Marshal(ours); err == nil && len(ours.Source)+len(ours.Registries) > 0 {
		// cargo looks in every folder above the project, and a project's own file wins.
		p.Files["/.cargo/config.toml"] = string(text)
	}
}
