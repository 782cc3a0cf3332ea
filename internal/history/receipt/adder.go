package receipt

import (
	"cmp"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/event"
)

// adder builds a Report from entries.
type adder struct {
	*Report
	places map[subject]int // where each subject is in its list
	start  time.Time       // of the current run
}

func newAdder(h Header) *adder {
	return &adder{places: map[subject]int{}, Report: &Report{
		Header: h, Ended: h.Started,
		Commands: []Command{}, Read: []string{}, Hidden: []string{}, Changed: []Change{}, Network: []Host{},
		Secrets: []Secret{}, Signatures: []Signature{}, Usage: Usage{Priced: true, Models: []Model{}}, Omitted: map[string]int64{},
	}}
}

// finish sorts the hosts, and adds up the models.
func (a *adder) finish() {
	a.discountUnreached()
	slices.SortStableFunc(a.Network, compareHosts)
	slices.SortStableFunc(a.Unreached, compareHosts)
	slices.SortFunc(a.Packages, func(x, y Package) int {
		return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Version, y.Version))
	})
	for _, m := range a.Usage.Models {
		u := &a.Usage
		u.Calls, u.USD, u.Priced = u.Calls+m.Count, u.USD+m.USD, u.Priced && m.Priced
		u.Assumed = u.Assumed || m.Assumed
		u.Input, u.CacheRead, u.CacheWrite, u.Output = u.Input+m.Input, u.CacheRead+m.CacheRead, u.CacheWrite+m.CacheWrite, u.Output+m.Output
	}
}

func (a *adder) endRun() {
	if !a.start.IsZero() {
		a.Seconds += a.Ended.Sub(a.start).Round(time.Millisecond).Seconds()
	}
}

func (a *adder) add(e Entry) {
	switch about := subjectOf(e.Event); {
	case e.Start:
		a.endRun()
		a.start, a.ExitCode, a.ExitReason = e.Time, nil, ""
	case e.Omitted != "":
		a.Omitted[e.Omitted] += 1 + e.Repeats
	case e.Read != nil:
		a.Read = append(a.Read, e.Read.Path)
	case e.Hidden != nil && e.Hidden.Dependencies:
		a.Dependencies = append(a.Dependencies, e.Hidden.Path)
	case e.Hidden != nil:
		a.Hidden = append(a.Hidden, e.Hidden.Path)
	case e.Network != nil && e.Network.Unreached:
		place(a.places, about, &a.Unreached, Host{Network: *e.Network}).count(e)
	case e.Network != nil && e.Network.Allowed && e.Network.Reason != "": // trouble on a connection that is already counted
	case e.Network != nil:
		a.host(*e.Network).count(e)
	case e.Traffic != nil:
		h := a.host(event.Network{Host: e.Traffic.Host, Port: e.Traffic.Port, Allowed: true})
		h.Sent, h.Received = h.Sent+e.Traffic.Sent, h.Received+e.Traffic.Received
		h.First = cmp.Or(h.First, e.Time)
	case e.Secret != nil:
		place(a.places, about, &a.Secrets, Secret{Secret: *e.Secret}).count(e)
	case e.Signature != nil:
		place(a.places, about, &a.Signatures, Signature{Signature: *e.Signature}).count(e)
	case e.Usage != nil:
		m := place(a.places, about, &a.Usage.Models, Model{Usage: event.Usage{Secret: e.Usage.Secret, Model: e.Usage.Model, Priced: true}})
		m.count(e)
		addUsage(&m.Usage, *e.Usage)
	case e.Call != nil:
		place(a.places, about, &a.Calls, Call{Call: *e.Call}).count(e)
	case e.Package != nil:
		place(a.places, about, &a.Packages, Package{Package: *e.Package}).count(e)
	case e.Given != nil:
		place(a.places, about, &a.Given, Given{Given: *e.Given}).count(e)
	case e.Link != nil:
		place(a.places, about, &a.Links, Link{Link: *e.Link}).count(e)
	case e.Command != nil:
		a.Commands = append(a.Commands, Command{e.Time, e.Command.Args})
	case e.Turn != nil:
		a.lastTurn = max(a.lastTurn, e.Turn.Number)
	case e.Exit != nil:
		a.ExitCode, a.ExitReason = &e.Exit.Code, e.Exit.Reason
	}
	if e.Time.After(a.Ended) {
		a.Ended = e.Time
	}
}

func (a *adder) host(n event.Network) *Host {
	about := subjectOf(event.Event{Network: &n})
	if n.Allowed {
		about.detail = "" // Traffic does not say which protocol it was.
	}
	return place(a.places, about, &a.Network, Host{Network: n})
}

// discountUnreached takes the connections that were never made out of those that were
// allowed. Counts may be short past a limit, so a host that bytes passed to always stays,
// and so does each if hosts were left out: its connections and its bytes may be among those.
func (a *adder) discountUnreached() {
	for _, failed := range a.Unreached {
		h := a.host(event.Network{Host: failed.Host, Port: failed.Port, Allowed: true})
		h.Count = max(h.Count-failed.Count, min(h.Sent+h.Received+a.Omitted["allowed"], 1))
		h.First = cmp.Or(h.First, failed.First)
	}
	a.Network = slices.DeleteFunc(a.Network, func(h Host) bool { return h.Count == 0 && h.Sent+h.Received == 0 })
}

// place returns the element of list for a subject, which starts as fresh.
func place[T any](places map[subject]int, about subject, list *[]T, fresh T) *T {
	i, ok := places[about]
	if !ok {
		i = len(*list)
		places[about], *list = i, append(*list, fresh)
	}
	return &(*list)[i]
}
