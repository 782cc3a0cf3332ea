package preset

import (
	"encoding/base64"
	"net/url"
	"path"
	"slices"
	"strings"
)

// A Token is the user's credential for a mirror. The gateway adds it to downloads, and the guest never has it.
type Token struct {
	// Place is HOST:PORT/PATH, beneath which it is sent.
	Place string
	// Scheme and Value make an Authorization header.
	Scheme, Value string
}

// token keeps a credential for all beneath an address, if that is HTTPS. The first for a place counts.
func (p *Packages) token(address, scheme, value string) {
	u := mirror(address)
	if u == nil || u.Scheme != "https" || value == "" || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' }) {
		return
	}
	place := ruleFor(u)
	if u.Port() == "" {
		place += ":443"
	}
	// An index's files lie beside it.
	dir := path.Clean("/" + u.EscapedPath())
	for _, index := range []string{"/simple", "/+simple", "/index.json"} {
		dir = strings.TrimSuffix(dir, index)
	}
	if place += strings.TrimSuffix(dir, "/"); !slices.ContainsFunc(p.Tokens, func(t Token) bool { return t.Place == place }) {
		p.Tokens = append(p.Tokens, Token{place, scheme, value})
	}
}

func (p *Packages) password(address, user, password string) {
	if user+password != "" {
		p.token(address, "Basic", base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	}
}

// use allows mirrors of the user's, takes the credentials that are in their addresses or in .netrc, and returns them as the guest is to have them.
func (p *Packages) use(h host, preset string, addresses ...string) []string {
	for _, address := range addresses {
		if u, err := url.Parse(strings.TrimSpace(address)); err == nil && u.User != nil {
			password, _ := u.User.Password()
			p.password(address, u.User.Username(), password)
		} else if err == nil && u.Host != "" {
			user, password := netrc(p.read(h.home(".netrc")), u.Hostname())
			p.password(address, user, password)
		}
	}
	p.allow(preset, addresses...)
	return mirrors(addresses...)
}

// netrc returns the login for one machine. The default one is not for strangers.
func netrc(text, machine string) (user, password string) {
	words, current := strings.Fields(text), ""
	for i := 0; i+1 < len(words); i++ {
		switch value := words[i+1]; {
		case words[i] == "default":
			current = ""
		case words[i] == "machine":
			current, i = value, i+1
		case words[i] == "login" && current == machine:
			user, i = value, i+1
		case words[i] == "password" && current == machine:
			password, i = value, i+1
		}
	}
	return user, password
}
