package preset

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jetable/jetable/internal/wire"
)

type condarc struct {
	Channels []string          `yaml:"channels,omitempty"`
	Defaults []string          `yaml:"default_channels,omitempty"`
	Alias    string            `yaml:"channel_alias,omitempty"`
	Custom   map[string]string `yaml:"custom_channels,omitempty"`
}

// conda follows the user's .condarc. Where that names no server, it is the one that their own packages came from.
func (p *Packages) conda(h host) {
	var rc condarc
	for _, path := range []string{h.system("etc/conda/.condarc"), filepath.Join(h.configHome(), "conda/.condarc"), h.home(".condarc"), h.home(".mambarc"), h.env("CONDARC")} {
		_ = yaml.Unmarshal([]byte(p.read(path)), &rc)
	}
	usable := func(channels ...string) (kept []string) {
		for _, channel := range channels {
			if !strings.Contains(channel, "://") {
				kept = append(kept, channel)
			} else if !strings.Contains(channel, "/t/") { // which has a token in its path
				kept = append(kept, p.use(h, "conda", channel)...)
			}
		}
		return kept
	}
	rc.Channels, rc.Defaults = usable(rc.Channels...), usable(rc.Defaults...)
	rc.Alias = strings.Join(usable(cmp.Or(h.env("CONDA_CHANNEL_ALIAS", "MAMBA_CHANNEL_ALIAS"), rc.Alias)), "")
	for _, name := range slices.Sorted(maps.Keys(rc.Custom)) {
		rc.Custom[name] = strings.Join(usable(rc.Custom[name]), "")
	}
	if text, err := yaml.Marshal(rc); err == nil && len(p.Rules["conda"])+len(rc.Channels) > 0 {
		p.Files[wire.Home+"/.condarc"] = string(text)
	}
	if p.allow("conda"); rc.Alias != "" {
		return
	}
	for _, root := range []string{h.env("CONDA_PREFIX_1", "CONDA_PREFIX"), h.env("MAMBA_ROOT_PREFIX"), h.home("miniforge3"), h.home("miniconda3"), h.home("anaconda3"), h.system("opt/conda")} {
		// A sandbox may have written an environment in a project.
		if records, _ := filepath.Glob(filepath.Join(root, "conda-meta/*.json")); len(records) > 0 && h.isOwn(root) {
			var record struct{ URL string }
			_ = json.Unmarshal([]byte(p.read(records[0])), &record)
			p.allow("conda", record.URL)
		}
	}
}
