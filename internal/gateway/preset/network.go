package preset

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/rule"
)

// Rules are a sandbox's rules, with every preset spelled out.
type Rules struct {
	Allow, Deny []string
	// Packages are allowed too, but only for downloads.
	Packages []string
}

// All returns the package presets, @packages for the lot, and those in more.
func (p Packages) All(more map[string][]string) map[string][]string {
	all := map[string][]string{"packages": nil}
	for _, name := range slices.Sorted(maps.Keys(p.Rules)) {
		all[name] = p.Rules[name]
		all["packages"] = append(all["packages"], p.Rules[name]...)
	}
	for name, rules := range more {
		if _, taken := all[name]; !taken {
			all[name] = rules
		}
	}
	return all
}

// Network expands the rules in s. Unless s is offline it adds the package
// presets and defaults, which are the chosen agent's hosts. more holds further presets.
func Network(s settings.Settings, p Packages, more map[string][]string, defaults []string) (r Rules, err error) {
	if p.err != nil {
		return Rules{}, p.err
	}
	var allow, packages []string
	if !s.Offline {
		allow, packages = slices.Clone(defaults), []string{"@packages"}
	}
	if s.NoPackages {
		packages = nil
	}
	for _, item := range s.Allow {
		name, isPreset := strings.CutPrefix(strings.ToLower(item), "@")
		if _, isPackage := p.Rules[name]; isPreset && (isPackage || name == "packages") {
			packages = append(packages, item)
		} else {
			allow = append(allow, item)
		}
	}
	presets := p.All(more)
	if r.Allow, err = rule.Expand(allow, presets); err != nil {
		return Rules{}, err
	}
	if r.Packages, err = rule.Expand(packages, presets); err != nil {
		return Rules{}, err
	}
	// GitHub's API is no package host to any other project, which is told plainly that it is refused.
	if !hostpath.Exists(filepath.Join(s.Project, "composer.json")) && !slices.Contains(s.Allow, "@composer") {
		r.Packages = slices.DeleteFunc(r.Packages, func(text string) bool { return text == composerArchives })
	}
	r.Allow = append(r.Allow, stillNarrowing(s, r.Packages, presets)...)
	r.Deny, err = rule.Expand(s.Deny, presets)
	return r, err
}

// stillNarrowing returns the method and path rules that offline dropped for the
// host of a secret or a package. Without them the whole host would be allowed,
// and offline needs no trust.
func stillNarrowing(s settings.Settings, packages []string, presets map[string][]string) (kept []string) {
	// What does not parse opens nothing, and is reported where it is used.
	parse := func(item string) []rule.Rule {
		texts, _ := rule.Expand([]string{item}, presets)
		rules, _ := rule.ParseAll(texts)
		return rules
	}
	if len(s.Dropped) == 0 {
		return nil
	}
	opened, _ := rule.ParseAll(packages)
	for _, secret := range s.Secrets {
		opened = append(opened, parse(secret.Host)...)
	}
	for _, item := range s.Dropped {
		for _, r := range parse(item) {
			if r.PerRequest() && slices.ContainsFunc(opened, r.SharesHost) {
				kept = append(kept, r.String())
			}
		}
	}
	return kept
}

// Unfamiliar returns the rules of @apt whose hosts are in no other preset, nor among the known mirrors.
func (p Packages) Unfamiliar(known []string) []string {
	familiar := Packages{Rules: maps.Clone(p.Rules)}
	familiar.Rules["apt"] = nil
	familiar.allow("apt", known...)
	// Expand spells both alike, and allow has checked them.
	others, _ := rule.Expand([]string{"@packages"}, familiar.All(nil))
	apt, _ := rule.Expand(p.Rules["apt"], nil)
	return slices.DeleteFunc(apt, func(r string) bool { return slices.Contains(others, r) })
}
