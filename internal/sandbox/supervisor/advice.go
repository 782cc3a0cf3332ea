package supervisor

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jetable/jetable/internal/host/event"
)

// Quiet names the hosts that an agent tries for its own ends: always, or before the first turn. Their refusal is only in the receipt.
type Quiet struct {
	Always  []string `json:"always,omitempty"`
	AtStart []string `json:"at_start,omitempty"`
}

// advice passes on the gateway's events, and remembers the refusals that the agent has yet to hear of.
// To the agent most look like a server that is down.
type advice struct {
	event.Sink
	quiet Quiet
	// working is set once a turn has begun.
	working atomic.Bool

	mu      sync.Mutex
	refused []string
}

func (a *advice) Record(e event.Event) {
	const most = 5
	switch n := e.Network; {
	case n == nil || n.Allowed:
	case slices.Contains(a.quiet.Always, n.Host) || slices.Contains(a.quiet.AtStart, n.Host) && !a.working.Load():
		marked := *n
		marked.Quiet, e.Network = true, &marked
	case n.Remedy != "":
		a.mu.Lock()
		if len(a.refused) < most && !slices.Contains(a.refused, n.Remedy) {
			a.refused = append(a.refused, n.Remedy)
		}
		a.mu.Unlock()
	}
	a.Sink.Record(e)
}

// take returns what to tell the agent, if anything.
func (a *advice) take() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.refused) == 0 {
		return ""
	}
	list := strings.Join(a.refused, ", ")
	a.refused = nil
	return "jetable, the sandbox that you are in, refused: " + list + ". If you need that, do not look for a way round: " +
		"ask the user to allow it, with Ctrl-] in this terminal or with `jetable allow`, and then try again."
}

// offerLink records an address for the user's terminal to offer, or says why not.
func (in *instance) offerLink(address string) (refusal string) {
	if _, ok := event.ParseLink(address); !ok {
		return "jetable: only an http or https address can be opened on the user's computer"
	}
	in.events.Record(event.Event{Link: &event.Link{URL: address}})
	return ""
}
