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

	// Dependencies are the folders that were guest-only by default.
	Dependencies []string `json:"dependencies,omitempty"`

	Commands   []Command   `json:"commands"`
	Read       []string    `json:"read"`
	Hidden     []string    `json:"hidden"`
	Changed    []Change    `json:"changed"`
	Network    []Host      `json:"network"`
	Secrets    []Secret    `json:"secrets"`
	Signatures []Signature `json:"signatures"`
	Usage      Usage       `json:"usage"`
	Packages   []Package   `json:"packages,omitempty"`
	// Calls went to MCP servers on the host. Given is what the user pasted or dropped, and Links what the guest asked to open.
	Calls []Call  `json:"mcp_calls,omitempty"`
	Given []Given `json:"given,omitempty"`
	Links []Link  `json:"links,omitempty"`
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

// These are events, each with its tally.
type (
	// A Package was downloaded.
	Package struct {
		event.Package
		Tally
	}
	// A Call went to an MCP server on the host.
	Call struct {
		event.Call
		Tally
	}
	// Given is an image or a file that the user handed over.
	Given struct {
		event.Given
		Tally
	}
	// A Link is one that the guest asked to open.
	Link struct {
		event.Link
		Tally
	}
)

// Usage is what the model calls consumed, in all and by model.
type Usage struct {
	Calls      int64   `json:"calls"`
	Input      int64   `json:"input_tokens"`
	CacheRead  int64   `json:"cache_read_tokens"`
	CacheWrite int64   `json:"cache_write_tokens"`
	Output     int64   `json:"output_tokens"`
	USD        float64 `json:"usd"`
	// Priced is false when USD leaves out a model whose price is not known.
	Priced bool `json:"priced"`
	// Assumed is set when USD counts a model at its maker's highest price.
	Assumed bool    `json:"assumed,omitempty"`
	Models  []Model `json:"models"`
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
	for _, paths := range []*[]string{&a.Read, &a.Hidden, &a.Dependencies} {
		slices.Sort(*paths)
		*paths = slices.Compact(*paths)
	}
	a.finish()
	return a.Report, nil
}
