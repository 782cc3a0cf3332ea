package preset

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jetable/jetable/internal/wire"
)

// byVariable are the presets whose mirror one variable names. The usual hosts hold where that is not set.
var byVariable = []struct{ preset, variables, usual string }{
	{"hex", "HEX_MIRROR HEX_MIRROR_URL HEX_CDN", "repo.hex.pm"},
	{"hex", "HEX_BUILDS_URL", "builds.hex.pm"},
	{"pub", "PUB_HOSTED_URL", "pub.dev"},
	{"rustup", "RUSTUP_DIST_SERVER", "static.rust-lang.org sh.rustup.rs"},
	{"rustup", "RUSTUP_UPDATE_ROOT", ""},
	{"playwright", "PLAYWRIGHT_DOWNLOAD_HOST", "cdn.playwright.dev playwright.download.prss.microsoft.com"},
	{"node", "NODEJS_ORG_MIRROR NVM_NODEJS_ORG_MIRROR npm_config_disturl", "nodejs.org/dist nodejs.org/download"}, // node-gyp wants its headers
}

func (p *Packages) variables(h host) {
	for _, kind := range byVariable {
		names := strings.Fields(kind.variables)
		if own := p.use(h, kind.preset, h.env(names...)); len(own) > 0 {
			p.setenv(strings.TrimSuffix(own[0], "/"), names...)
		} else {
			p.rule(kind.preset, strings.Fields(kind.usual)...)
		}
	}
}

func (p *Packages) rubygems(h host) {
	var gemrc struct {
		Sources []string `yaml:":sources"`
	}
	_ = yaml.Unmarshal([]byte(p.read(h.home(".gemrc"))), &gemrc)
	if gemrc.Sources = p.use(h, "rubygems", gemrc.Sources...); len(gemrc.Sources) > 0 {
		text, _ := yaml.Marshal(gemrc)
		p.Files[wire.Home+"/.gemrc"] = string(text)
	}
	theirs, ours := map[string]string{}, map[string]string{}
	_ = yaml.Unmarshal([]byte(p.read(h.home(".bundle/config"))), &theirs)
	for _, name := range []string{"BUNDLE_MIRROR__ALL", "BUNDLE_MIRROR__RUBYGEMS__ORG"} {
		theirs[name] = cmp.Or(h.env(name), theirs[name])
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		setting := strings.TrimPrefix(name, "BUNDLE_")
		server := "https://" + strings.ToLower(strings.NewReplacer("___", "-", "__", ".").Replace(setting))
		if strings.HasPrefix(setting, "MIRROR__") {
			for _, address := range p.use(h, "rubygems", theirs[name]) {
				ours[name] = address
			}
		} else if user, password, _ := strings.Cut(theirs[name], ":"); strings.Count(setting, "__") > 0 && isServersName(setting) {
			p.allow("rubygems", server)
			p.password(server, user, password)
		}
	}
	if len(ours) > 0 {
		text, _ := yaml.Marshal(ours)
		p.Files[wire.Home+"/.bundle/config"] = "---\n" + string(text)
	}
	p.rule("rubygems", "rubygems.org", "index.rubygems.org")
}

// isServersName tells Bundler's setting for a registry's credentials from its others that have a dot, and from a git host's.
func isServersName(setting string) bool {
	first, _, _ := strings.Cut(setting, "__")
	return !slices.Contains([]string{"BUILD", "LOCAL", "GEM", "BITBUCKET", "CODEBERG", "DEV"}, first) && !strings.HasPrefix(first, "GIT") && !strings.ContainsAny(setting, ":/")
}

type nugetPair struct {
	Key   string `xml:"key,attr"`
	Value string `xml:"value,attr"`
}

func (p *Packages) nuget(h host) {
	type config struct {
		XMLName     xml.Name    `xml:"configuration"`
		Clear       *struct{}   `xml:"packageSources>clear"`
		Sources     []nugetPair `xml:"packageSources>add"`
		Credentials *struct {
			Sources []struct {
				XMLName xml.Name
				Pairs   []nugetPair `xml:"add"`
			} `xml:",any"`
		} `xml:"packageSourceCredentials"`
	}
	theirs := decodeXML[config](cmp.Or(p.read(h.home(".nuget/NuGet/NuGet.Config")), p.read(h.home(".config/NuGet/NuGet.Config"))))
	ours := config{Clear: theirs.Clear}
	for _, source := range theirs.Sources {
		for i := 0; theirs.Credentials != nil && i < len(theirs.Credentials.Sources); i++ {
			fields := map[string]string{}
			for _, pair := range theirs.Credentials.Sources[i].Pairs {
				fields[strings.ToLower(pair.Key)] = pair.Value
			}
			if strings.ReplaceAll(theirs.Credentials.Sources[i].XMLName.Local, "_x0020_", " ") == source.Key && fields["cleartextpassword"] != "" {
				p.password(source.Value, fields["username"], fields["cleartextpassword"])
			}
		}
		for _, address := range p.use(h, "nuget", source.Value) {
			ours.Sources = append(ours.Sources, nugetPair{source.Key, address})
		}
	}
	if text, err := xml.MarshalIndent(ours, "", "  "); err == nil && len(ours.Sources) > 0 {
		p.Files[wire.Home+"/.nuget/NuGet/NuGet.Config"] = string(text)
	} else {
		p.rule("nuget", "api.nuget.org")
	}
}

// composerArchives is where most of Packagist's packages are.
const composerArchives = "api.github.com/repos/*/*/zipball"

func (p *Packages) composer(h host) {
	type repository struct {
		Type string `json:"type"`
		URL  string `json:"url"`
	}
	var theirs struct{ Repositories map[string]json.RawMessage }
	var auth struct {
		Basic  map[string]struct{ Username, Password string } `json:"http-basic"`
		Bearer map[string]string
	}
	for _, dir := range []string{h.home(".composer"), filepath.Join(h.configHome(), "composer"), h.env("COMPOSER_HOME")} {
		_ = json.Unmarshal([]byte(p.read(filepath.Join(dir, "config.json"))), &theirs)
		_ = json.Unmarshal([]byte(p.read(filepath.Join(dir, "auth.json"))), &auth)
	}
	ours := map[string]repository{}
	for _, name := range slices.Sorted(maps.Keys(theirs.Repositories)) {
		var r repository
		if json.Unmarshal(theirs.Repositories[name], &r) != nil || r.Type != "composer" || mirror(r.URL) == nil {
			continue
		}
		server := mirror(r.URL).Host
		p.password("https://"+server, auth.Basic[server].Username, auth.Basic[server].Password)
		p.token("https://"+server, "Bearer", auth.Bearer[server])
		ours[name] = repository{r.Type, p.use(h, "composer", r.URL)[0]}
	}
	if len(ours) > 0 {
		text, _ := json.Marshal(map[string]map[string]repository{"repositories": ours})
		p.Files[wire.Home+"/.composer/config.json"] = string(text)
		p.setenv(wire.Home+"/.composer", "COMPOSER_HOME")
	}
	p.rule("composer", "repo.packagist.org", "packagist.org", "POST packagist.org/api/security-advisories", composerArchives)
}
