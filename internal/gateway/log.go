package gateway

import (
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/wire"
)

// The guest causes events at will, so their number is bounded. Each kind has
// its own bound, so that a flood of refusals cannot hide what was reached.
const (
	// MaxDestinations is how many different hosts and ports a sandbox may reach. More are refused.
	MaxDestinations = 10_000
	// MaxRefusals is how many different refusals and failures are recorded.
	MaxRefusals = 10_000
	// MaxRepeats is how many events are recorded that repeat an earlier one.
	MaxRepeats = 100_000

	maxReason     = 300
	trafficPeriod = 2 * time.Second
)

// logbook reports to the event sink.
type logbook struct {
	sink    event.Sink
	pending atomic.Bool // a report of traffic is scheduled

	mu       sync.Mutex
	reached  map[rule.Target]*tally
	refusals map[event.Network]bool
	secrets  map[event.Secret]bool
	repeats  int
	packages int
	closed   bool
}

// A tally counts the bytes that have not been reported yet.
type tally struct {
	sent, received atomic.Int64
	// doubted says that the target was recorded as unreached, and may still look so. mu guards it.
	doubted bool
}

func newLogbook(sink event.Sink) *logbook {
	return &logbook{sink: sink, reached: map[rule.Target]*tally{}, refusals: map[event.Network]bool{}, secrets: map[event.Secret]bool{}}
}

// record is called with mu held.
func (l *logbook) record(e event.Event, repeat bool) {
	if repeat {
		l.repeats++
	}
	if !l.closed && (!repeat || l.repeats <= MaxRepeats) {
		l.sink.Record(e)
	}
}

// allowed records a connection, or refuses one that could not be recorded.
func (l *logbook) allowed(t rule.Target) *refusal {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, repeat := l.reached[t]
	if !repeat {
		if len(l.reached) >= MaxDestinations {
			return refusef("the sandbox has reached %d different hosts and ports, which is the limit", MaxDestinations)
		}
		l.reached[t] = new(tally)
	}
	l.record(allowance(t), repeat)
	return nil
}

func (l *logbook) refused(t rule.Target, r *refusal) {
	l.trouble(event.Network{Host: t.Host(), Port: t.Port, UDP: t.UDP, Reason: r.reason, Remedy: r.remedy})
}

// failed records trouble on a connection that was made.
func (l *logbook) failed(t rule.Target, err error) { l.trouble(failure(t, err)) }

// unreached records that a connection which was allowed could not be made. A reader takes
// those from the allowed ones, so past MaxRepeats, where they are no longer counted, it is plain trouble.
func (l *logbook) unreached(t rule.Target, err error) {
	n := failure(t, err)
	l.mu.Lock()
	if n.Unreached = l.repeats <= MaxRepeats; n.Unreached {
		l.reached[t].doubted = true
	}
	l.mu.Unlock()
	l.trouble(n)
}

// made records a connection that allowed may have left out, if the target would otherwise look unreached.
func (l *logbook) made(t rule.Target) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if tally := l.reached[t]; tally.doubted && l.repeats > MaxRepeats {
		tally.doubted = false
		l.record(allowance(t), false)
	}
}

func allowance(t rule.Target) event.Event {
	return event.Event{Network: &event.Network{Host: t.Host(), Port: t.Port, UDP: t.UDP, Allowed: true}}
}

func failure(t rule.Target, err error) event.Network {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Source != nil {
		err = op.Err // without the local port, which would make each failure a new one
	}
	return event.Network{Host: t.Host(), Port: t.Port, UDP: t.UDP, Allowed: true, Reason: err.Error()}
}

func (l *logbook) trouble(n event.Network) {
	n.Reason = n.Reason[:min(len(n.Reason), maxReason)]
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.refusals[n] && len(l.refusals) >= MaxRefusals {
		n = event.Network{Host: "(others)", Reason: "too many different refusals to record"}
	}
	l.record(event.Event{Network: &n}, l.refusals[n])
	l.refusals[n] = true
}

func (l *logbook) secretUsed(name string, t rule.Target) {
	s := event.Secret{Name: name, Host: t.Host()}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record(event.Event{Secret: &s}, l.secrets[s])
	l.secrets[s] = true
}

func (l *logbook) fetched(p event.Package) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.packages++; l.packages <= MaxRepeats {
		l.record(event.Event{Package: &p}, false)
	}
}

// tally returns the counters of a target that allowed has recorded.
func (l *logbook) tally(t rule.Target) *tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reached[t]
}

func (l *logbook) count(counter *atomic.Int64, n int) {
	if n == 0 {
		return
	}
	counter.Add(int64(n))
	if !l.pending.Load() && !l.pending.Swap(true) {
		time.AfterFunc(trafficPeriod, func() {
			l.pending.Store(false)
			l.catchUp()
		})
	}
}

// ReportTraffic records the bytes that have passed, which is otherwise done every few seconds.
func (g *Gateway) ReportTraffic() { g.log.catchUp() }

func (l *logbook) catchUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.repeats < MaxRepeats { // or else the totals wait for close
		l.reportTraffic()
	}
}

// reportTraffic is called with mu held.
func (l *logbook) reportTraffic() {
	for t, tally := range l.reached {
		traffic := event.Traffic{Host: t.Host(), Port: t.Port, Sent: tally.sent.Swap(0), Received: tally.received.Swap(0)}
		if traffic.Sent+traffic.Received > 0 {
			l.repeats++
			l.record(event.Event{Traffic: &traffic}, false)
		}
	}
}

func (l *logbook) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reportTraffic()
	l.closed = true
}

// countedConn is a connection to the outside.
type countedConn struct {
	net.Conn
	log   *logbook
	tally *tally
}

func (c *countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.log.count(&c.tally.received, n)
	return n, err
}

func (c *countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.log.count(&c.tally.sent, n)
	return n, err
}

func (c *countedConn) CloseWrite() error { return closeWrite(c.Conn) }

// Reached lists, as HOST:PORT, where the guest has been allowed to connect by
// TCP. A name that --add-host maps is listed as its address too.
func (g *Gateway) Reached() []string {
	g.log.mu.Lock()
	defer g.log.mu.Unlock()
	var reached []string
	for t := range g.log.reached {
		if t.UDP {
			continue
		}
		reached = append(reached, t.String())
		if addr, ok := g.policy.AddHosts[t.Name]; ok {
			reached = append(reached, at(t, addr).String())
		} else if t.Name == wire.HostName {
			reached = append(reached, rule.Target{Name: "localhost", Port: t.Port}.String())
		}
	}
	slices.Sort(reached)
	return reached
}
