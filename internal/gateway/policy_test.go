package gateway

import (
	"testing"

	"github.com/jetable/jetable/internal/settings/rule"
)

func TestAMirrorWidensNoRuleAndVouchesForNoPrivateAddress(t *testing.T) {
	hosts, _ := rule.ParseAll([]string{"api.test"})
	for _, inspect := range []bool{false, true} {
		set, err := Policy{
			Allow:      []string{"GET api.test/mine", "named.test", "PUT upload.test/mine"},
			Packages:   []string{"api.test", "own.test", "chosen.test", "named.test", "upload.test"},
			PublicOnly: []string{"chosen.test", "named.test"}, Inspect: inspect,
		}.compile([]*brokered{{hosts: rule.Set{Allow: hosts}}})
		if err != nil {
			t.Fatal(err)
		}
		rules := map[string]bool{}
		for _, r := range set.Allow {
			rules[r.String()] = true
		}
		if rules["api.test"] || rules["GET api.test"] || rules["upload.test"] || !rules["GET upload.test"] {
			t.Errorf("with inspect %v: %v", inspect, set.Allow)
		}
		for name, exact := range map[string]bool{"own.test": true, "chosen.test": false, "named.test": true} {
			if v := set.Connection(rule.Target{Name: name, Port: 443}); !v.Allowed || v.Exact != exact {
				t.Errorf("%s, with inspect %v: %+v", name, inspect, v)
			}
		}
	}
}
