package preset

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// cargoConfig is the part of cargo's configuration that names registries.
type cargoConfig struct {
	Source     map[string]cargoSource `toml:"source,omitempty"`
	Registries map[string]cargoSource `toml:"registries,omitempty"`
}

type cargoSource struct {
	ReplaceWith string `toml:"replace-with,omitempty"`
	Registry    string `toml:"registry,omitempty"`
	Index       string `toml:"index,omitempty"`
	Token       string `toml:"token,omitempty"`
}

func (p *Packages) cargo(h host) {
	dir := cmp.Or(h.env("CARGO_HOME"), h.home(".cargo"))
	var theirs cargoConfig
	_ = toml.Unmarshal([]byte(cmp.Or(p.read(filepath.Join(dir, "config")), p.read(filepath.Join(dir, "config.toml")))), &theirs)

	var credentials cargoConfig
	_ = toml.Unmarshal([]byte(p.read(filepath.Join(dir, "credentials.toml"))), &credentials)

	usable := func(index string) string {
		address, sparse := strings.CutPrefix(index, "sparse+")
		u := mirror(address)
		if u == nil {
			return ""
		}
		p.use(h, "cargo", address)
		if sparse {
			return "sparse+" + u.String()
		}
		p.beneath("cargo", "POST", address, "/git-upload-pack")
		return u.String()
	}
	ours := cargoConfig{Source: map[string]cargoSource{}, Registries: map[string]cargoSource{}}
	for _, name := range slices.Sorted(maps.Keys(theirs.Registries)) {
		if index := usable(theirs.Registries[name].Index); index != "" {
			ours.Registries[name] = cargoSource{Index: index}
			variable := "CARGO_REGISTRIES_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_TOKEN"
			// It is the whole header, which most registries want to start with a scheme.
			if scheme, value, ok := strings.Cut(cmp.Or(h.env(variable), credentials.Registries[name].Token, theirs.Registries[name].Token), " "); ok {
				p.token(strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(index, "sparse+"), "/"), "/index"), scheme, value)
			}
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
