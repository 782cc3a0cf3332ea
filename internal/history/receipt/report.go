package receipt

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/event"
)

// A Report is a receipt added up. Its JSON is that of `jetable receipt --json`.
type Report struct {
	Header
	Running bool `json:"running"`
	// Ended is the time of the last event.
	Ended time.Time `json:"ended"`
	// Seconds is how long the sandbox ran, over all its starts.
	Seconds float64 `json:"duration_seconds"`
	// ExitCode is nil while the sandbox runs, and after a crash.
	ExitCode   *int   `json:"exit_code"`
	ExitReason string `json:"exit_reason,omitempty"`

	Commands   []Command   `json:"commands"`
	Read       []string    `json:"read"`
	Hidden     []string    `json:"hidden"`
	Changed    []Change    `json:"changed"`
	Network    []Host      `json:"network"`
	Secrets    []Secret    `json:"secrets"`
	Signatures []Signature `json:"signatures"`
	Usage      Usage       `json:"usage"`
	// Borrowed are the held changes of earlier sandboxes that this one saw.
	Borrowed []Change `json:"borrowed,omitempty"`
	// Turns is the Story, in a FullReport.
	Turns []Turn `json:"turns,omitzero"`
	// Unreached are the connections that were allowed, and could not be made. Network does not count them.
	Unreached []Host `json:"unreached,omitempty"`
	// Omitted counts, by kind, the events that went over a limit and are not listed.
	Omitted map[string]int64 `json:"omitted,omitempty"`

	lastTurn int
	// checkout says that the project is git's.
	checkout bool
}

// A Command was started through jetable.
type Command struct {
	Time time.Time `json:"time"`
	Args []string  `json:"args"`
}

// Tally says how often something happened, and when first.
type Tally struct {
	Count int64     `json:"count"`
	First time.Time `json:"first"`
}

func (t *Tally) count(e Entry) {
	t.Count += 1 + e.Repeats
	if t.First.IsZero() {
		t.First = e.Time
	}
}

// A Host was reached, refused or tried in vain. It is listed once for each.
type Host struct {
	event.Network
	Tally
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
}

func compareHosts(x, y Host) int {
	return cmp.Or(cmp.Compare(x.Host, y.Host), cmp.Compare(x.Port, y.Port))
}

// A Secret was put into requests to a host.
type Secret struct {
	event.Secret
	Tally
}

// A Signature was asked of the user's ssh-agent.
type Signature struct {
	event.Signature
	Tally
}

// Usage is what the model calls consumed, in all and by model.
type Usage struct {
	Calls      int64   `json:"calls"`
	Input      int64   `json:"input_tokens"`
	CacheRead  int64   `json:"cache_read_tokens"`
	CacheWrite int64   `json:"cache_write_tokens"`
	Output     int64   `json:"output_tokens"`
	USD        float64 `json:"usd"`
	// Priced is false when USD leaves out a model whose price is not known.
	Priced bool    `json:"priced"`
	Models []Model `json:"models"`
}

// Tokens returns the tokens of all kinds.
func (u Usage) Tokens() int64 { return u.Input + u.CacheRead + u.CacheWrite + u.Output }

// A Model is what the calls to one model with one secret consumed.
type Model struct {
	event.Usage
	Tally
}

// Report adds up the receipt as it is now.
func (r *Receipt) Report() (*Report, error) {
	report, err := r.Activity()
	if err != nil {
		return nil, err
	}
	_, missing := os.Lstat(filepath.Join(r.Project, ".git"))
	report.checkout = missing == nil
	changes, err := r.Changes()
	report.Borrowed = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Lender == "" })
	report.Changed = slices.DeleteFunc(changes, func(c Change) bool { return c.Lender != "" })
	return report, err
}

// Activity is Report without the changes, and so does not look at the project.
func (r *Receipt) Activity() (*Report, error) {
	a := newAdder(r.Header)
	a.Running = r.Running()
	if err := r.Entries(a.add); err != nil {
		return nil, err
	}
	if a.Running {
		a.Ended = time.Now()
	}
	a.endRun()
	for _, paths := range []*[]string{&a.Read, &a.Hidden} {
		slices.Sort(*paths)
		*paths = slices.Compact(*paths)
	}
	a.finish()
	return a.Report, nil
}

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
	for _, m := range a.Usage.Models {
		u := &a.Usage
		u.Calls, u.USD, u.Priced = u.Calls+m.Count, u.USD+m.USD, u.Priced && m.Priced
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
