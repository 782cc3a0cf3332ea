// Package preset works out what @apt, @npm and the other package presets stand for on
// this computer, from the package managers' own configuration, and which rules
// a sandbox starts with.
//
// Only the user's and the system's files are read, never a project's: a cloned
// repository must not open a host by naming it as its mirror. No program is
// run, and no password or token is given to the guest.
package preset

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/settings/rule"
)

// Image holds the addresses that an image's own package managers are set to use.
type Image struct {
	Apt, NPM, Pip, Go []string
	// Foreign is set for an image that jetable did not build.
	Foreign bool
	// Shared are the folders that its sandbox can write.
	Shared []string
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
	NPM    map[string]string
	Tokens []Token
	// err is for a file that could not be decoded. Network returns it.
	err error
}

// Resolve reads the host's configuration. Where the host says nothing, the image's holds.
func Resolve(image Image, getenv func(string) string) Packages {
	p := Packages{Rules: map[string][]string{}, Files: map[string]string{}}
	p.resolve(host{root: "/", getenv: getenv, shared: image.Shared}, image)
	return p
}

func (p *Packages) resolve(h host, image Image) {
	p.allow("apt", image.Apt...)
	p.npm(h, image)
	p.golang(h, image)
	p.pip(h, image)
	p.cargo(h)
	p.uv(h)
	p.yarn(h)
	p.maven(h)
	p.gradle(h)
	p.rubygems(h)
	p.nuget(h)
	p.composer(h)
	p.conda(h)
	p.dnf(h, image)
	p.containers(h)
	p.variables(h)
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

// rule adds rules as they are.
func (p *Packages) rule(preset string, rules ...string) {
	for _, r := range rules {
		if !slices.Contains(p.Rules[preset], r) {
			p.Rules[preset] = append(p.Rules[preset], r)
		}
	}
}

// beneath allows a request that sends something, at a path beneath a mirror.
func (p *Packages) beneath(preset, method, address, path string) {
	if u := mirror(address); u != nil {
		text := method + " " + ruleFor(u) + strings.TrimSuffix(u.EscapedPath(), "/") + path
		if _, err := rule.Parse(text); err == nil {
			p.rule(preset, text)
		}
	}
}

func (p *Packages) setenv(value string, names ...string) {
	for _, name := range names {
		p.Env = append(slices.DeleteFunc(p.Env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }), name+"="+value)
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
