// Package preset works out what @apt, @npm, @go, @pip and @cargo stand for on
// this computer, from the package managers' own configuration, and which rules
// a sandbox starts with.
//
// Only the user's and the system's files are read, never a project's: a cloned
// repository must not open a host by naming it as its mirror. No program is
// run, and no password or token is carried over.
package preset

import (
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/settings/rule"
)

// Image holds the addresses that an image's own package managers are set to use.
type Image struct {
	Apt, NPM, Pip, Go []string
}

// Packages are the package presets, and what makes the guest use the same mirrors.
type Packages struct {
	// Rules holds each preset by name, without the @.
	Rules map[string][]string
	// Env holds VAR=VALUE.
	Env []string
	// Files holds the content of files by their absolute path in the guest.
	Files map[string]string
	// NPM holds npm's registries by scope, and the default under "".
	NPM map[string]string
	// err is for a file that could not be decoded. Network returns it.
	err error
}

// Resolve reads the host's configuration. Where the host says nothing, the image's holds.
func Resolve(image Image, getenv func(string) string) Packages {
	p := Packages{Rules: map[string][]string{}, Files: map[string]string{}}
	p.resolve(host{root: "/", getenv: getenv}, image)
	return p
}

func (p *Packages) resolve(h host, image Image) {
	p.allow("apt", image.Apt...)
	p.npm(h, image)
	p.golang(h, image)
	p.pip(h, image)
	p.cargo(h)
}

// allow adds the hosts of some addresses to a preset.
func (p *Packages) allow(preset string, addresses ...string) {
	rules := p.Rules[preset]
	for _, address := range addresses {
		if u := mirror(address); u != nil && !slices.Contains(rules, ruleFor(u)) {
			rules = append(rules, ruleFor(u))
		}
	}
	p.Rules[preset] = rules
}

func (p *Packages) setenv(value string, names ...string) {
	for _, name := range names {
		p.Env = append(p.Env, name+"="+value)
	}
}

// mirror parses an address and drops its credentials. It returns nil for what
// the guest could not use: other schemes, and the host's own loopback.
func mirror(address string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Host, "*") {
		return nil
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if _, err := rule.Parse(ruleFor(u)); err != nil || addr.IsLoopback() || addr.IsUnspecified() || strings.EqualFold(u.Hostname(), "localhost") {
		return nil
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
}

func ruleFor(u *url.URL) string { return strings.ToLower(u.Host) }

// mirrors returns those addresses that mirror accepts, as it spells them.
func mirrors(addresses ...string) []string {
	var usable []string
	for _, address := range addresses {
		if u := mirror(address); u != nil {
			usable = append(usable, u.String())
		}
	}
	return usable
}

// host is the computer whose configuration is read.
type host struct {
	root   string
	getenv func(string) string
}

// env returns the first of the variables that is set.
func (h host) env(names ...string) string {
	for _, name := range names {
		if value := h.getenv(name); value != "" {
			return value
		}
	}
	return ""
}

func (h host) system(path string) string { return filepath.Join(h.root, path) }

func (h host) home(path string) string { return filepath.Join(h.getenv("HOME"), path) }

// program returns the real path of a program in PATH, or "".
func (h host) program(name string) string {
	for _, dir := range filepath.SplitList(h.getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			path, _ := filepath.EvalSymlinks(filepath.Join(dir, name))
			return path
		}
	}
	return ""
}

// read returns a configuration file's text. One that cannot be opened says nothing, as to its
// package manager. One in another encoding may name a mirror, which must not be passed over.
func (p *Packages) read(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	data, _ := textfile.Read(path, 1<<20)
	text, err := textfile.Decode(data)
	if err != nil {
		p.err = fmt.Errorf("cannot read the package mirrors in %s: %w", path, err)
	}
	return text
}

// readINI merges files of key=value lines, later files winning. A key under
// [section] is returned as section.key, and an indented line continues a value.
func (p *Packages) readINI(paths ...string) map[string]string {
	values := map[string]string{}
	for _, path := range paths {
		var section, last string
		for line := range strings.Lines(p.read(path)) {
			text := strings.TrimSpace(line)
			name, value, assigns := strings.Cut(text, "=")
			switch {
			case text == "" || text[0] == '#' || text[0] == ';':
			case text[0] == '[':
				section, last = strings.Trim(text, "[]")+".", ""
			case last != "" && (line[0] == ' ' || line[0] == '\t') && (!assigns || strings.Contains(name, "://")):
				values[last] += " " + text
			case assigns:
				last = section + strings.TrimSpace(name)
				values[last] = strings.Trim(strings.TrimSpace(value), `"'`)
			}
		}
	}
	return values
}
