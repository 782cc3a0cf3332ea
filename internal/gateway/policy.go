package gateway

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// Policy says where a sandbox may connect. Its rules are as package rule reads them.
type Policy struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Packages is like Allow, but only for downloads, unless a rule names its methods. Those are cached, and their redirects followed.
	Packages []string `json:"packages,omitempty"`
	// PublicOnly are those of Packages that a stranger chose, and that lead to no private address.
	PublicOnly []string `json:"public_only,omitempty"`
	// ModelHosts take only the user's keys: secrets, the login, and those whose Fingerprint is in OwnKeys.
	ModelHosts []string `json:"model_hosts,omitempty"`
	OwnKeys    []string `json:"own_keys,omitempty"`
	// Offline refuses everything but peers, whatever else is said here.
	Offline bool `json:"offline,omitempty"`
	// OpenNetwork allows every public address that Deny does not cover.
	OpenNetwork bool `json:"open_network,omitempty"`
	// Inspect opens TLS for every host.
	Inspect bool `json:"inspect,omitempty"`
	// AddHosts gives the address to dial for a name, which must still be allowed.
	AddHosts map[string]netip.Addr `json:"add_hosts,omitempty"`
	// HostPorts are the ports of the host's loopback that wire.HostName leads to.
	HostPorts []uint16 `json:"host_ports,omitempty"`
	// MaxTokens and BudgetUSD stop model calls once spent. Zero is no limit.
	MaxTokens int64   `json:"max_tokens,omitempty"`
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// Pool, unless empty, is the folder of the sandboxes that have those limits between them.
	Pool string `json:"pool,omitempty"`
}

// Check returns the error that New would give for p.
func (p Policy) Check() error {
	_, err := p.compile(nil)
	return err
}

func (p Policy) compile(secrets []*brokered) (rule.Set, error) {
	if p.MaxTokens < 0 || p.BudgetUSD < 0 || math.IsNaN(p.BudgetUSD) || math.IsInf(p.BudgetUSD, 0) {
		return rule.Set{}, errors.New("--max-tokens and --budget take a positive number")
	}
	for name, addr := range p.AddHosts {
		if name == wire.HostName {
			return rule.Set{}, fmt.Errorf("bad --add-host: %s is this computer's loopback; use --host-port", name)
		}
		if plain, _ := rule.Name(name); plain != name || name == "" || !addr.IsValid() {
			return rule.Set{}, fmt.Errorf("bad --add-host %.80q: it takes a host name in lower case, and an IP address", name)
		}
	}
	texts := slices.Clone(p.Allow)
	for _, port := range p.HostPorts {
		texts = append(texts, fmt.Sprintf("%s:%d", wire.HostName, port))
	}
	allow, errAllow := rule.ParseAll(texts)
	deny, errDeny := rule.ParseAll(p.Deny)
	packages, errPackages := rule.ParseAll(p.Packages)
	if err := errors.Join(errAllow, errDeny, errPackages); err != nil || p.Offline {
		return rule.Set{Deny: deny}, err // peers are reached even offline
	}
	// A secret or a package preset allows its host, but does not widen a rule that the user wrote for it.
	written := slices.Clone(allow)
	narrowed := func(host rule.Rule) bool {
		return slices.ContainsFunc(written, func(r rule.Rule) bool { return r.PerRequest() && r.SharesHost(host) })
	}
	var keyed []rule.Rule
	for _, s := range secrets {
		if s.Field == "" {
			keyed = append(keyed, s.hosts.Allow...)
		}
	}
	for _, r := range slices.DeleteFunc(slices.Clone(keyed), narrowed) {
		// Nor does a secret open a package host to uploads, which a stranger's token could make as well.
		if slices.ContainsFunc(packages, func(host rule.Rule) bool { return !host.PerRequest() && host.SharesHost(r) && r.IsOneHost() }) {
			r = r.DownloadOnly()
		}
		allow = append(allow, r)
	}
	for _, r := range packages {
		// A rule for uploads adds to the downloads, and under Inspect so does any, unless they could carry a secret.
		forDownloads := slices.ContainsFunc(written, func(own rule.Rule) bool { return own.PerRequest() && own.Downloads() && own.SharesHost(r) })
		if forDownloads && !p.Inspect || narrowed(r) && slices.ContainsFunc(keyed, r.SharesHost) {
			continue
		}
		if slices.Contains(p.PublicOnly, r.String()) {
			r = r.PublicOnly()
		}
		allow = append(allow, r.DownloadOnly())
	}
	return rule.Set{Allow: allow, Deny: deny, Open: p.OpenNetwork}, nil
}

// Allow adds rules, for the next connection or request. It adds all or none.
func (g *Gateway) Allow(texts ...string) error {
	if g.policy.Offline {
		return errors.New("the sandbox is offline; start one without --offline")
	}
	rules, err := rule.ParseAll(texts)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	set := *g.rules.Load()
	set.Allow = slices.Clone(set.Allow)
	added := slices.Clone(g.allowed)
	for _, r := range rules {
		if i := slices.IndexFunc(set.Deny, func(deny rule.Rule) bool { return deny.Overrules(r) }); i >= 0 {
			return fmt.Errorf("cannot allow %s: the rule --deny %s wins; start a sandbox without it", r, set.Deny[i])
		}
		if !slices.Contains(added, r.String()) {
			set.Allow, added = append(set.Allow, r), append(added, r.String())
		}
	}
	g.rules.Store(&set)
	g.allowed = added
	return nil
}
