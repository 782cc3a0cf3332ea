package egress

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"testing"
)

// ranges returns the addresses and ranges in each part of a file that pattern finds.
func ranges(t *testing.T, path, pattern string) (found []netip.Prefix) {
	text, err := os.ReadFile("../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range regexp.MustCompile(pattern).FindAllString(string(text), -1) {
		for _, word := range regexp.MustCompile(`[0-9a-f.:/]+`).FindAllString(part, -1) {
			if prefix, err := netip.ParsePrefix(word); err == nil {
				found = append(found, prefix)
			} else if addr, err := netip.ParseAddr(word); err == nil {
				found = append(found, netip.PrefixFrom(addr, addr.BitLen()))
			}
		}
	}
	return found
}

func covered(block netip.Prefix, by []netip.Prefix) bool {
	return slices.ContainsFunc(by, func(p netip.Prefix) bool { return p.Bits() <= block.Bits() && p.Contains(block.Addr()) })
}

// The firewalls that stand behind the gateway cannot import its list, so this holds theirs to it.
func TestTheOuterWallsRefuseWhatTheGatewayDoes(t *testing.T) {
	const manifest = "deploy/kubernetes/jetable.yaml"
	open, except := ranges(t, manifest, `cidr: \S+`), ranges(t, manifest, `except:( \[.*\]|(\n +- [0-9].*)+)`)
	server := ranges(t, "internal/remote/provision/scripts/account.sh", `daddr \{.*\} goto refuse`)
	if len(open) != 2 {
		t.Fatalf("the NetworkPolicy opens %s", open)
	}
	for _, b := range reserved() {
		if addr := b.prefix.Addr(); addr.IsUnspecified() || addr.IsLoopback() || addr.IsMulticast() || addr.String() == "255.255.255.255" {
			continue // no connection to these leaves the computer
		}
		if slices.ContainsFunc(open, b.prefix.Overlaps) && !covered(b.prefix, except) {
			t.Errorf("the NetworkPolicy lets a pod reach %s", b.prefix)
		}
		if b.class == Host && !covered(b.prefix, server) {
			t.Errorf("a server's firewall lets the account reach %s", b.prefix)
		}
	}
}
