package remote

import (
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// A Destination is a server as the user names it.
type Destination struct{ User, Host, Port string }

// ParseDestination reads [ssh://][USER@]HOST[:PORT]. It refuses what ssh could take for an option, or hand to a shell.
func ParseDestination(text string) (d Destination, err error) {
	d.Host = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), "ssh://"), "/")
	at := strings.LastIndexByte(d.Host, '@')
	d.User, d.Host = d.Host[:max(at, 0)], d.Host[at+1:]
	if host, port, split := net.SplitHostPort(d.Host); split == nil {
		d.Host, d.Port = host, port
		_, err = strconv.ParseUint(port, 10, 16)
	}
	d.Host = strings.Trim(d.Host, "[]")
	valid := regexp.MustCompile(`^[\pL\pN_:][\pL\pN_.:%@+-]{0,254}$`)
	if err != nil || !valid.MatchString(d.Host) || at >= 0 && !valid.MatchString(d.User) {
		return Destination{}, fmt.Errorf("%.80q does not name a server; write USER@HOST, USER@HOST:PORT, or a Host of your ~/.ssh/config", text)
	}
	return d, nil
}

// Destination spells the admin's login.
func (r Remote) Destination() string {
	if r.Admin == "" {
		return r.Host
	}
	return r.Admin + "@" + r.Host
}
