package meter

import (
	"cmp"
	"strings"
)

// makers are known by how their models' names start, and by their own hosts.
var makers = map[string][]string{
	"anthropic": {"claude", "api.anthropic.com"},
	"openai":    {"gpt", "chatgpt", "codex", "o1", "o3", "o4", "api.openai.com"},
	"google":    {"gemini", "gemma", "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com"},
}

// makerOf takes a model's name, with or without MAKER/ before it, or a host.
func makerOf(name string) string {
	before, model, named := strings.Cut(strings.ToLower(name), "/")
	for maker, starts := range makers {
		for _, start := range starts {
			if strings.HasPrefix(before, start) || named && strings.HasPrefix(model, start) {
				return maker
			}
		}
	}
	if named {
		return before
	}
	return ""
}

// Highest returns, for each kind of token, the highest price of a model's maker. Every table lags behind the makers.
func (p Prices) Highest(model, host string) (highest Price, ok bool) {
	maker := cmp.Or(makerOf(model), makerOf(host))
	for name, price := range p {
		if maker == "" || makerOf(name) != maker {
			continue
		}
		for tier := &price; tier != nil; tier = tier.Long {
			write := cmp.Or(tier.CacheWrite, tier.Input)
			highest.Input, highest.Output = max(highest.Input, tier.Input), max(highest.Output, tier.Output)
			highest.CacheRead = max(highest.CacheRead, tier.CacheRead) // a model with no such price has no cache
			highest.CacheWrite, highest.CacheWrite1h = max(highest.CacheWrite, write), max(highest.CacheWrite1h, cmp.Or(tier.CacheWrite1h, write))
		}
		ok = true
	}
	return highest, ok
}
