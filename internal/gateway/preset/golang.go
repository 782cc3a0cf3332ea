package preset

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// builtProxy and builtSumDB are the defaults of the Go that built a release, for where there is no other. scripts/ldflags sets them.
var builtProxy, builtSumDB string

// goDefaults returns the go.env of the user's Go. That in PATH may be a version manager's shim, or there may be none.
func (h host) goDefaults() string {
	for _, pattern := range []string{
		h.env("GOROOT"), filepath.Dir(filepath.Dir(h.program("go"))), h.system("usr/local/go"), h.system("usr/lib/go*"), h.system("opt/homebrew/opt/go/libexec"),
		h.home(".local/share/mise/installs/go/*"), h.home(".asdf/installs/golang/*/go"), h.home(".goenv/versions/*"), h.home("sdk/go*"),
	} {
		if found, _ := filepath.Glob(filepath.Join(pattern, "go.env")); len(found) > 0 && h.isOwn(found[0]) {
			return found[0]
		}
	}
	return ""
}

func (p *Packages) golang(h host, image Image) {
	userDir := h.configHome()
	if runtime.GOOS == "darwin" {
		userDir = h.home("Library/Application Support")
	}
	files := p.readINI(h.goDefaults(), cmp.Or(h.env("GOENV"), filepath.Join(userDir, "go/env")))
	built := map[string]string{"GOPROXY": cmp.Or(strings.Join(image.Go, ","), builtProxy), "GOSUMDB": builtSumDB}
	setting := func(name string) string { return cmp.Or(h.env(name), files[name], built[name]) }

	listed := strings.FieldsFunc(setting("GOPROXY"), func(r rune) bool { return r == ',' || r == '|' })
	var proxies []string
	for _, proxy := range listed {
		if strings.Contains(proxy, ".") && !strings.Contains(proxy, ":/") {
			proxy = "https://" + proxy
		}
		proxies = append(proxies, p.use(h, "go", proxy)...)
	}
	if len(proxies) == 0 {
		p.allow("go", image.Go...)
		return
	}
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
