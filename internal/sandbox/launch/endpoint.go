package launch

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/wire"
)

// An endpoint is where a key goes: its maker's host, or a gateway that the user has put in its place.
type endpoint struct {
	// rule is its host, and address is how the guest reaches it. That is empty for the maker.
	rule, address string
	// local is set for one on this computer, and plain for one elsewhere that has no TLS.
	local, plain bool
}

// endpointOf takes the user's word from their variables or their own settings, and never from a project's.
func (r *Request) endpointOf(d *agent.Definition, key agent.Key, wanted agent.Request) (e endpoint, err error) {
	text := ""
	if r.Forwarded == nil { // or the user's computer has seen to it
		text = d.Base(wanted, key)
	}
	address, err := url.Parse(text)
	switch {
	case text == "" || err == nil && address.Host == key.Host && address.Scheme == "https":
		return endpoint{rule: key.Host}, nil
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil:
		return e, fmt.Errorf("%s is not an address such as https://llm.example.com; mend it, or unset it", key.Base)
	}
	host, port := address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	if ip, _ := netip.ParseAddr(host); ip.IsLoopback() || ip.IsUnspecified() || host == "localhost" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || r.Settings.On != "" || address.Scheme != "http" {
			return e, fmt.Errorf("%s is on this computer, which a sandbox reaches only from here and by plain HTTP; give another address, or unset it", key.Base)
		}
		if host, e.local = wire.HostName, true; !slices.Contains(r.Settings.HostPorts, uint16(number)) && !r.Settings.Offline {
			r.Settings.HostPorts = append(slices.Clip(r.Settings.HostPorts), uint16(number))
		}
		address.Host = net.JoinHostPort(host, port)
	}
	e.rule, e.address, e.plain = net.JoinHostPort(host, port), address.String(), address.Scheme == "http" && !e.local
	if !r.Settings.Offline && !e.local && !slices.Contains(r.Settings.Allow, e.rule) {
		r.Settings.Allow = append(slices.Clip(r.Settings.Allow), e.rule)
	}
	return e, nil
}
