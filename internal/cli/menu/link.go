package menu

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/sandbox"
)

// signInTime is how long the port that a sign-in returns to stays published.
const signInTime = 10 * time.Minute

func (v visit) open(links []string) string {
	if len(links) == 0 {
		return "The sandbox has asked for no link to be opened."
	}
	i := v.choose("Open which?", links)
	if i < 0 {
		return ""
	}
	link := links[i]
	address, _ := event.ParseLink(link)
	own, choice := localPort(address), "  o  open it in your browser"
	callback, clear := callbackPort(address)
	if !clear {
		return "The link does not say plainly where it returns to, which may be this computer. It is in the receipt."
	}
	if own != 0 {
		choice += fmt.Sprintf(", and publish the sandbox's port %d for it", own)
	} else if callback != 0 {
		choice += fmt.Sprintf(", and let the sign-in return to the sandbox's port %d", callback)
	}
	if key := v.ask("The sandbox asks to open a link at "+address.Host, link, choice); key == 0 {
		return tooSmall
	} else if key != 'o' {
		return ""
	}
	// The guest's localhost is not this computer's, where another program may have that port.
	if own != 0 {
		port, _, err := v.forward(own, true)
		if err != nil {
			return err.Error()
		} else if host := address.Hostname(); port != own || host != "localhost" && host != "127.0.0.1" {
			address.Host = net.JoinHostPort("localhost", strconv.Itoa(int(port)))
			link = address.String()
		}
	} else if callback != 0 {
		_, fresh, err := v.forward(callback, false)
		if err != nil {
			return fmt.Sprintf("The sign-in returns to port %d, which this computer cannot give it. End what listens there, and try again.", callback)
		} else if fresh {
			time.AfterFunc(signInTime, func() {
				_, _ = v.sandbox.(sandbox.Publisher).Publish(context.Background(), sandbox.Ports{Remove: []uint16{callback}})
			})
		}
	}
	if err := v.desktop.Open(link); err != nil {
		v.ask(err.Error(), link)
		return ""
	}
	v.pending.remove(&v.pending.links, links[i])
	return v.leave("opened the link")
}

// callbackPort returns the port on localhost to which a sign-in returns, or 0.
func callbackPort(address *url.URL) (port uint16, clear bool) {
	var places []string
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); strings.EqualFold(name, "redirect_uri") {
			value, _ = url.QueryUnescape(value)
			places = append(places, value)
		}
	}
	if len(places) != 1 {
		return 0, len(places) == 0
	}
	back, ok := event.ParseLink(places[0])
	if !ok {
		return 0, strings.HasPrefix(places[0], "urn:")
	}
	return localPort(back), true
}

// localPort returns the port of an address on localhost, and else 0.
func localPort(address *url.URL) uint16 {
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	if ip, _ := netip.ParseAddr(host); !ip.Unmap().IsLoopback() && !ip.Unmap().IsUnspecified() && !strings.HasSuffix("."+host, ".localhost") {
		return 0
	}
	if port, err := strconv.ParseUint(address.Port(), 10, 16); err == nil && port > 0 {
		return uint16(port)
	}
	return map[string]uint16{"http": 80, "https": 443}[address.Scheme]
}
