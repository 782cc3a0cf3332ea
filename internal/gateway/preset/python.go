package preset

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func (p *Packages) pip(h host, image Image) {
	conf := p.readINI(
		h.system("etc/xdg/pip/pip.conf"), h.system("etc/pip.conf"),
		h.home(".pip/pip.conf"), h.home("Library/Application Support/pip/pip.conf"),
		filepath.Join(h.configHome(), "pip/pip.conf"),
		h.env("PIP_CONFIG_FILE"),
	)
	setting := func(name string, variables ...string) []string {
		other := strings.ReplaceAll(name, "-", "_")
		value := cmp.Or(h.env(variables...), conf["install."+name], conf["install."+other], conf["global."+name], conf["global."+other])
		return strings.Fields(value)
	}
	index := p.use(h, "pip", setting("index-url", "PIP_INDEX_URL")...)
	if len(index) > 0 {
		p.setenv(index[0], "PIP_INDEX_URL")
	} else if index = mirrors(image.Pip...); len(index) == 0 {
		index = []string{"https://pypi.org"}
	}
	extra := p.use(h, "pip", setting("extra-index-url", "PIP_EXTRA_INDEX_URL")...)
	if len(extra) > 0 {
		p.setenv(strings.Join(extra, " "), "PIP_EXTRA_INDEX_URL")
	}
	if trusted := setting("trusted-host", "PIP_TRUSTED_HOST"); len(trusted) > 0 {
		p.setenv(strings.Join(trusted, " "), "PIP_TRUSTED_HOST")
	}
	p.allow("pip", append(index, extra...)...)
	if slices.Contains(p.Rules["pip"], "pypi.org") {
		p.allow("pip", "https://files.pythonhosted.org")
	}
}

// uv has only its own mirrors, as on the host. With pip's it would rewrite uv.lock.
func (p *Packages) uv(h host) {
	var conf struct {
		URL   string `toml:"index-url"`
		Index []struct {
			URL     string
			Default bool
		}
	}
	_ = toml.Unmarshal([]byte(p.read(filepath.Join(h.configHome(), "uv/uv.toml"))), &conf)
	extra := strings.Fields(h.env("UV_EXTRA_INDEX_URL"))
	for _, index := range conf.Index {
		if index.Default {
			conf.URL = index.URL
		} else {
			extra = append(extra, index.URL)
		}
	}
	if index := p.use(h, "pip", cmp.Or(h.env("UV_DEFAULT_INDEX", "UV_INDEX_URL"), conf.URL)); len(index) > 0 {
		p.setenv(index[0], "UV_DEFAULT_INDEX")
		p.allow("uv", index...)
	} else {
		p.allow("uv", "https://pypi.org", "https://files.pythonhosted.org")
	}
	if extra = p.use(h, "uv", extra...); len(extra) > 0 {
		p.setenv(strings.Join(extra, " "), "UV_EXTRA_INDEX_URL")
	}
}
