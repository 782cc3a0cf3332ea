package vercel

import (
	"encoding/json"
	"maps"
	"net/netip"
	"slices"

	"github.com/jetable/jetable/internal/serve/service"
)

// A policy is a mode, or else all that is allowed.
type policy struct {
	Mode    string
	Allow   allowed
	Subnets struct{ Allow, Deny []string }
}

// allowed has the rules of each domain.
type allowed map[string][]struct {
	Transform       []struct{ Headers map[string]string }
	Match, Response *struct{}
	ForwardURL      string
}

// UnmarshalJSON also takes a list of domains.
func (a *allowed) UnmarshalJSON(data []byte) error {
	type table allowed
	var domains []string
	if json.Unmarshal(data, &domains) != nil {
		return json.Unmarshal(data, (*table)(a))
	}
	*a = allowed{}
	for _, domain := range domains {
		(*a)[domain] = nil
	}
	return nil
}

// network refuses what it cannot enforce. No policy is the server's own.
func (p *policy) network() (n service.Network, _ error) {
	switch {
	case p == nil || p.Mode == "allow-all":
		return n, nil
	case p.Mode == "deny-all":
		return service.Network{Offline: true}, nil
	case p.Mode != "":
		return n, service.Invalid.Errorf("%.64q is not a mode of a network policy", p.Mode)
	case len(p.Subnets.Deny) > 0:
		return n, unsupported("subnets.deny")
	}
	n = service.Network{Offline: true, Allow: p.Subnets.Allow, Headers: map[string]map[string]string{}}
	for _, domain := range slices.Sorted(maps.Keys(p.Allow)) {
		headers := map[string]string{}
		for _, rule := range p.Allow[domain] {
			if rule.Match != nil || rule.Response != nil || rule.ForwardURL != "" {
				return n, unsupported("match, response and forwardURL in a network policy")
			}
			for _, transform := range rule.Transform {
				maps.Copy(headers, transform.Headers)
			}
		}
		if len(headers) > 0 {
			n.Headers[domain] = headers
		}
		if domain == "*" {
			n.Offline = false
		} else {
			n.Allow = append(n.Allow, domain)
		}
	}
	return n, nil
}

type policyView struct {
	Mode       string      `json:"mode"`
	Domains    []string    `json:"allowedDomains,omitempty"`
	Subnets    []string    `json:"allowedCIDRs,omitempty"`
	Denied     []string    `json:"deniedCIDRs,omitempty"`
	Injections []injection `json:"injectionRules,omitempty"`
}

// An injection names headers, whose values are secrets.
type injection struct {
	Domain  string   `json:"domain"`
	Headers []string `json:"headerNames"`
}

func viewOfPolicy(n service.Network) policyView {
	if len(n.Allow)+len(n.Deny)+len(n.Headers) == 0 {
		return policyView{Mode: map[bool]string{false: "allow-all", true: "deny-all"}[n.Offline]}
	}
	v := policyView{Mode: "custom", Denied: n.Deny}
	if !n.Offline {
		v.Domains = []string{"*"}
	}
	for _, rule := range n.Allow {
		if _, err := netip.ParsePrefix(rule); err == nil {
			v.Subnets = append(v.Subnets, rule)
		} else {
			v.Domains = append(v.Domains, rule)
		}
	}
	for _, domain := range slices.Sorted(maps.Keys(n.Headers)) {
		v.Injections = append(v.Injections, injection{domain, slices.Sorted(maps.Keys(n.Headers[domain]))})
	}
	return v
}
