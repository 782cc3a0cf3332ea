package launch

import (
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/preset"
	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// connect sets the network policy, and the variables and files that give the
// guest the host's mirrors and trust.
func (r Request) connect(spec *supervisor.Spec, base image.Image) error {
	s := r.Settings
	agents, err := agent.Load(s.User)
	if err != nil {
		return err
	}
	packages := r.packages(base)
	rules, err := preset.Network(s, packages, agents.Presets(), r.Hosts)
	if err != nil {
		return err
	}
	if !s.Offline && !s.NoPackages { // as these, they narrow nothing that the user has opened
		rules.Packages = append(rules.Packages, r.manuals...)
	}
	spec.Policy = gateway.Policy{
		Allow: rules.Allow, Deny: rules.Deny, Packages: rules.Packages,
		Offline:     s.Offline && len(rules.Allow)+len(rules.Packages)+len(s.HostPorts)+len(s.Secrets) == 0,
		OpenNetwork: s.OpenNetwork, Inspect: s.Inspect, HostPorts: s.HostPorts,
		AddHosts: map[string]netip.Addr{}, MaxTokens: s.MaxTokens, BudgetUSD: s.Budget,
	}
	spec.Policy.ModelHosts = r.modelHosts
	for _, value := range r.ownValues {
		spec.Policy.OwnKeys = append(spec.Policy.OwnKeys, gateway.Fingerprint(value))
	}
	for _, pair := range s.Environment() {
		if _, value, _ := strings.Cut(pair, "="); !slices.Contains(s.ProjectEnv, pair) {
			spec.Policy.OwnKeys = append(spec.Policy.OwnKeys, gateway.Fingerprint(value))
		}
	}
	if r.Settings.Project != "" || r.staging { // a stranger's sandbox has neither
		spec.Secrets = append(spec.Secrets, mirrorSecrets(packages)...)
	}
	if base.Digest != "" { // whoever made the OCI image chose its mirrors
		own, _ := r.Store().Get(image.DefaultName) // without it, none is known
		spec.Policy.PublicOnly = packages.Unfamiliar(own.Mirrors.Apt)
	}
	spec.Presets = packages.All(nil)
	for name, list := range spec.Presets {
		spec.Presets[name] = rule.DownloadsOnly(list)
	}
	maps.Copy(spec.Presets, agents.Presets())
	for _, host := range s.AddHosts {
		spec.Policy.AddHosts[host.Name] = host.Addr
	}
	spec.Env, spec.Files = slices.Concat(base.Env, ca.GuestEnv(), packages.Env), trustFiles(packages, base)
	for _, path := range slices.Sorted(maps.Keys(packages.Files)) {
		spec.Files = append(spec.Files, wire.File{Path: path, Data: []byte(packages.Files[path])})
	}
	return spec.Policy.Check()
}

// Reconnect gives a kept sandbox's Spec the network policy of these settings, in place of the one it had.
func (r Request) Reconnect(spec *supervisor.Spec) error {
	var now supervisor.Spec
	err := r.connect(&now, spec.Machine.Image)
	spec.Policy = now.Policy
	return err
}

// secrets finds the value of each of the user's secrets.
func (r Request) secrets() ([]gateway.Secret, error) {
	secrets := slices.Clone(r.Secrets)
	for _, wanted := range r.Settings.Secrets {
		if i := slices.IndexFunc(secrets, func(s gateway.Secret) bool { return s.Name == wanted.Name }); i >= 0 {
			if !slices.Contains(secrets[i].Hosts, wanted.Host) {
				secrets[i].Hosts = append(slices.Clone(secrets[i].Hosts), wanted.Host)
			}
			continue
		}
		value, err := secret.Open(r.Dirs.Config).Lookup(wanted.Name, os.Getenv)
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, gateway.Secret{Name: wanted.Name, Hosts: []string{wanted.Host}, Placeholder: gateway.Placeholder(value), Value: value})
	}
	return secrets, nil
}

func (r Request) published() (ports []gateway.Publish) {
	if r.Forwarded != nil { // the user's computer listens
		return nil
	}
	for _, p := range r.Settings.Publish {
		ports = append(ports, gateway.Publish(p))
	}
	return ports
}
