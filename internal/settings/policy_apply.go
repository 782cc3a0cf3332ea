package settings

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/jetable/jetable/internal/host/hostpath"
)

// A translation turns a policy into settings. What would widen the sandbox and
// has no counterpart is left out and named. What would narrow it and has none is an error.
type translation struct {
	policy
	settings *Settings
	// base is where relative paths start.
	base string
	asks []string
	err  error
}

func (s *Settings) applyPolicy(path string, content []byte) (asks []string, err error) {
	p, err := parsePolicy(content)
	if err != nil {
		return nil, err
	}
	t := &translation{policy: p, settings: s, base: s.Project}
	if home, _ := os.UserHomeDir(); p.claude && filepath.Dir(path) == filepath.Join(home, ".claude") {
		t.base = filepath.Dir(path)
	}
	t.network()
	t.writes()
	t.reads()
	t.variables()
	if _, err := s.addDenials(content, t.base); t.err == nil {
		t.err = err
	}
	if len(t.unhonoured) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: not honoured: %s", path, strings.Join(t.unhonoured, ", ")))
	}
	return t.asks, t.err
}

func (t *translation) set(name, value string) {
	asks, err := t.settings.applyEntry(entry{name: name, values: []string{value}}, t.base, true)
	t.asks = append(t.asks, asks...)
	if t.err == nil {
		t.err = err
	}
}

func (t *translation) omit(key, value, why string) {
	t.unhonoured = append(t.unhonoured, fmt.Sprintf("%s %q (%s)", key, value, why))
}

// everyPort spells a policy's host as a rule. There, no port means all of them.
func everyPort(host string) string {
	if strings.LastIndex(host, ":") > strings.LastIndex(host, "]") {
		return host
	}
	return host + ":*"
}

func (t *translation) network() {
	t.settings.NoPackages = t.settings.NoPackages || t.Network.AllowedDomains != nil
	for _, host := range t.Network.DeniedDomains {
		if host == "*" {
			t.set("offline", "true")
		} else if t.set("deny", everyPort(host)); t.err != nil {
			t.err = fmt.Errorf("network.deniedDomains: jetable cannot refuse %q; name the hosts, or remove it", host)
			return
		}
	}
	for _, block := range t.Network.DeniedResolvedAddresses {
		if address, err := netip.ParseAddr(block); err == nil {
			block = netip.PrefixFrom(address, address.BitLen()).String()
		}
		if address, bits, _ := strings.Cut(block, "/"); strings.Contains(address, ":") {
			block = "[" + address + "/" + bits + "]"
		}
		t.set("deny", block+":*")
	}
	for _, host := range t.Network.AllowedDomains {
		if name, _, _ := strings.Cut(host, ":"); strings.EqualFold(name, "localhost") {
			t.omit("network.allowedDomains", host, "use --host-port")
		} else if !t.settings.Offline {
			t.set("allow", everyPort(host))
		}
	}
	if t.Network.TLSTerminate != nil {
		t.set("inspect", "true")
	}
}

// locate returns a policy's path as an absolute one, with the links before any wildcard resolved.
func (t *translation) locate(text string) string {
	place, err := parseShare(trimmed(text), t.base)
	if err != nil && t.err == nil {
		t.err = fmt.Errorf("filesystem: %q is not a path; correct it", text)
	}
	if !isGlob(place.Path) {
		return hostpath.Resolved(place.Path)
	}
	fixed, pattern := doublestar.SplitPattern(place.Path)
	return filepath.Join(hostpath.Resolved(fixed), pattern)
}

func trimmed(path string) string { return strings.TrimSuffix(strings.TrimSpace(path), "/**") }

func isGlob(path string) bool { return strings.ContainsAny(path, "*?[") }

// inShares returns the globs that name a path, or a pattern, in the shared folders that it lies in.
func (s *Settings) inShares(path string) (globs []string) {
	for _, folder := range append([]Share{{Path: s.Project}}, s.Shares...) {
		dir := hostpath.Resolved(folder.Path)
		if relative, ok := hostpath.Under(dir, path); ok && relative != "." {
			globs = append(globs, "/"+relative)
		} else if above, rest, ok := strings.Cut(path, "/**/"); ok {
			if _, ok := hostpath.Under(above+"/", dir); ok {
				globs = append(globs, "**/"+rest)
			}
		}
	}
	return globs
}

func (t *translation) writes() {
	s := t.settings
	whole, part := t.claude, false
	for _, text := range t.Filesystem.AllowWrite {
		path := t.locate(text)
		_, above := hostpath.Under(path, s.Project)
		_, inside := hostpath.Under(s.Project, path)
		switch whole = whole || above; {
		case inside:
			part = true
		case slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/private/tmp"}, func(tmp string) bool { return path == tmp }):
			// A sandbox has a temporary folder of its own.
		case !hostpath.IsFolder(path):
			t.omit("filesystem.allowWrite", text, "only folders that exist are shared")
		default:
			t.set("share", trimmed(text)) // unresolved, so that a link in the project is seen for one
		}
	}
	switch {
	case !whole && part:
		t.set("review", "true")
		t.unhonoured = append(t.unhonoured, "filesystem.allowWrite of a part of the project (every write is held instead)")
	case !whole && len(s.Shares) == 0:
		t.set("read-only", "true")
	case !whole:
		t.set("share", s.Project+":ro")
	}
	for _, text := range t.Filesystem.DenyWrite {
		path := t.locate(text)
		for _, folder := range append([]Share{{Path: s.Project}}, s.Shares...) {
			if _, covered := hostpath.Under(path, hostpath.Resolved(folder.Path)); covered {
				t.set("share", folder.Path+":ro")
			}
		}
		for _, glob := range s.inShares(path) {
			t.set("hold", glob)
		}
	}
}

func (t *translation) reads() {
	s := t.settings
	for _, text := range t.Filesystem.AllowRead {
		path := t.locate(text)
		_, inProject := hostpath.Under(s.Project, path)
		switch globs := s.inShares(path); {
		case len(globs) > 0:
			t.set("show", globs[0])
		case inProject || slices.ContainsFunc(s.Shares, func(share Share) bool { return share.Path == path }):
		case s.Isolation.Has(HostFiles) && !isGlob(path):
			t.set("readable", trimmed(text))
		case hostpath.IsFolder(path):
			t.set("share", trimmed(text)+":ro")
		default:
			t.omit("filesystem.allowRead", text, "only folders that exist are shared")
		}
	}
	denied := t.Filesystem.DenyRead
	for _, file := range t.Credentials.Files {
		if denied = append(denied, file.Path); file.Mode == "mask" {
			t.omit("credentials.files", file.Path, "hidden, not masked")
		}
	}
	for _, text := range denied {
		path := t.locate(text)
		for _, glob := range s.inShares(path) {
			t.set("hide", glob)
		}
		if _, inProject := hostpath.Under(s.Project, path); inProject || !s.Isolation.Has(HostFiles) {
			continue
		}
		matches, _ := doublestar.FilepathGlob(path)
		s.Unreadable = append(s.Unreadable, matches...)
	}
}

func (t *translation) variables() {
	denied := map[string]bool{}
	for _, v := range t.Credentials.EnvVars {
		denied[v.Name] = denied[v.Name] || v.Mode != "mask"
	}
	for _, v := range t.Credentials.EnvVars {
		t.settings.Env = slices.DeleteFunc(t.settings.Env, func(name string) bool { return name == v.Name })
		switch {
		case denied[v.Name]:
		case len(v.InjectHosts) == 0 || v.Extract != "" || v.Decode != "":
			t.omit("credentials.envVars", v.Name, "a masked variable needs injectHosts, and is masked whole")
		default:
			for _, host := range v.InjectHosts {
				t.set("secret", v.Name+"@"+host)
			}
		}
	}
}
