package preset

import (
	"cmp"
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// builtNPM is the registry of the computer that built a release, for where neither this one nor an image has npm. scripts/ldflags sets it.
var builtNPM string

func (p *Packages) npm(h host, image Image) {
	prefix := cmp.Or(h.env("npm_config_prefix", "NPM_CONFIG_PREFIX"), filepath.Dir(filepath.Dir(h.program("node"))))
	rc := p.readINI(h.system("etc/npmrc"), cmp.Or(h.env("npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"), filepath.Join(prefix, "etc/npmrc")))
	// PATH may lead into another project, so what it finds can ask for no variable of the user's.
	maps.DeleteFunc(rc, func(_, value string) bool { return strings.Contains(value, "$") })
	maps.Copy(rc, p.readINI(cmp.Or(h.env("npm_config_userconfig", "NPM_CONFIG_USERCONFIG"), h.home(".npmrc"))))
	registry := p.use(h, "npm", cmp.Or(h.env("npm_config_registry", "NPM_CONFIG_REGISTRY"), h.expandURL(rc["registry"])))
	if len(registry) > 0 {
		p.setenv(registry[0], "npm_config_registry")
	} else {
		registry = mirrors(append(slices.Clone(image.NPM), builtNPM)...)
		registry = registry[:min(len(registry), 1)]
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
		if !isRegistry || !strings.HasPrefix(scope, "@") {
			continue
		}
		for _, address := range p.use(h, "npm", h.expandURL(rc[name])) {
			p.NPM[scope] = address
			p.Files["/home/agent/.npmrc"] += name + "=" + address + "\n"
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(p.NPM)) {
		p.audits("npm", p.NPM[scope])
	}
	for _, name := range slices.Sorted(maps.Keys(rc)) { // as //HOST/PATH/:_authToken
		at := strings.LastIndex(name, ":")
		if !strings.HasPrefix(name, "//") || at < 0 {
			continue
		}
		switch place, value := "https:"+name[:at], h.expand(rc[name]); name[at+1:] {
		case "_authToken":
			p.token(place, "Bearer", value)
		case "_auth":
			p.token(place, "Basic", value)
		case "_password":
			password, _ := base64.StdEncoding.DecodeString(value)
			p.password(place, h.expand(rc[name[:at]+":username"]), string(password))
		}
	}
}

// audits allows the only requests with a body that installing from a registry makes.
func (p *Packages) audits(preset, registry string) {
	p.beneath(preset, "POST", registry, "/-/npm/v1/security/advisories/bulk")
	p.beneath(preset, "POST", registry, "/-/npm/v1/security/audits")
}

// yarn allows Yarn's own name for the registry, which its lockfiles hold whatever is configured, and a mirror that only Yarn uses.
func (p *Packages) yarn(h host) {
	const alias = "https://registry.yarnpkg.com"
	var rc struct {
		Server string `yaml:"npmRegistryServer"`
		Token  string `yaml:"npmAuthToken"`
	}
	_ = yaml.Unmarshal([]byte(p.read(h.home(".yarnrc.yml"))), &rc)
	for line := range strings.Lines(p.read(h.home(".yarnrc"))) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == "registry" {
			rc.Server = cmp.Or(rc.Server, strings.Trim(words[1], `"`))
		}
	}
	for _, own := range p.use(h, "yarn", cmp.Or(h.env("YARN_NPM_REGISTRY_SERVER", "YARN_REGISTRY"), h.expandURL(rc.Server))) {
		p.setenv(strings.TrimSuffix(own, "/"), "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER")
		p.token(own, "Bearer", h.expand(rc.Token))
		p.audits("yarn", own)
	}
	p.allow("yarn", alias, "https://repo.yarnpkg.com")
	p.audits("yarn", alias)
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
