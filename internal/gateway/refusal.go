package gateway

import (
	"fmt"
	"net/http"
	"net/netip"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// A refusal is a decision against the guest, as opposed to a failure outside.
type refusal struct {
	reason string
	remedy string // the rule that would allow it, if one would
}

func (r *refusal) Error() string { return r.reason }

func refusef(format string, args ...any) *refusal {
	return &refusal{reason: fmt.Sprintf(format, args...)}
}

func deniedBy(rule string) *refusal { return refusef("denied by the rule %s", rule) }

// decide says what the rules make of a connection, before any lookup.
func (g *Gateway) decide(t rule.Target) (rule.Verdict, *refusal) {
	v := g.rules.Load().Connection(t)
	switch {
	case !v.Allowed && v.DeniedBy == "" && g.missesPeer(t):
		return v, refusef("no sandbox of that name is on this one's networks")
	case g.policy.Offline:
		return v, refusef("the sandbox is offline")
	case v.DeniedBy != "":
		return v, deniedBy(v.DeniedBy)
	case t.UDP && t.Port == 443:
		return v, refusef("QUIC is never allowed; clients fall back to TCP")
	case t.Name == wire.HostName && !v.Exact:
		return v, &refusal{"this port of the host is not granted", t.String()}
	case !v.Allowed:
		return v, &refusal{"no rule allows it", t.Rule()}
	}
	return v, g.narrowing.Load().refuses(t, netip.Addr{})
}

// explain answers a refused HTTP request, in words meant for the agent.
func (g *Gateway) explain(w http.ResponseWriter, t rule.Target, r *refusal) {
	text := fmt.Sprintf("jetable, the sandbox that you are in, refused this request to %s: %s.\n", t, printable.Line(r.reason))
	if r.remedy == "" || g.narrowing.Load() != nil { // a server's client cannot widen anything
		text += "Nothing inside the sandbox can change that. If you need it, tell the user.\n"
	} else {
		command := "jetable allow "
		if g.sandbox != "" {
			command += "--name " + printable.Word(g.sandbox) + " "
		}
		text += "If you need it, ask the user to run this on their computer, then try again:\n\n    " + command + printable.Word(r.remedy) + "\n"
	}
	w.Header().Set("X-Jetable", "refused")
	http.Error(w, text, http.StatusForbidden)
}
