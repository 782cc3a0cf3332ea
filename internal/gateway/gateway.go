// Package gateway is a sandbox's only way to the network. It ends every
// connection of the guest, decides by name whether it may go on, makes it anew
// from the host, puts secrets into requests, and reports what it did.
//
// It distrusts all that the guest sends, and what names resolve to. It trusts
// an allowed host with whatever the guest gives it, and a secret's host with
// that secret.
//
// A connection passes through tcp.go (is it allowed?), route.go (where does it
// go?) and relay.go (what does it speak?). HTTP then passes through http.go,
// secret.go and reply.go, and a package also through download.go and redirect.go.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/cache"
	"github.com/jetable/jetable/internal/gateway/egress"
	"github.com/jetable/jetable/internal/gateway/login"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/gateway/names"
	"github.com/jetable/jetable/internal/gateway/netstack"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/settings/rule"
)

// stateVersion is the format of State.
const stateVersion = 1

// Config describes a gateway. The zero Config refuses everything.
type Config struct {
	Policy  Policy
	Secrets []Secret
	// Login is the one that the guest has a copy of, if any.
	Login login.Shared
	// Narrowing is set for a sandbox that a server has lent to a client.
	Narrowing *Narrowing
	// CA signs for the hosts whose TLS is opened. Without one, they are refused.
	CA     *ca.CA
	Events event.Sink
	// Sandbox is the sandbox's name, for the advice in a refusal.
	Sandbox string
	// CacheDir, unless empty, keeps what package hosts send.
	CacheDir string
	// PricesFile adds to the built-in prices, if it exists.
	PricesFile string
	// State is what an earlier gateway of this guest left.
	State *State
	Peers Peers
	// System replaces parts of the host, for tests.
	System egress.System
}

// State is what must outlive a gateway when its guest does. It holds no secret.
type State struct {
	Version int         `json:"version"`
	Names   names.Saved `json:"names"`
	Spent   meter.Spent `json:"spent"`
	// Allowed are the rules that Allow added.
	Allowed []string `json:"allowed,omitempty"`
	// Login has the fingerprints of the login's tokens, of which the guest may hold any.
	Login []string `json:"login,omitempty"`
}

// A Gateway serves one sandbox.
type Gateway struct {
	policy     Policy
	secrets    []*brokered
	login      login.Shared
	own        ownKeys
	packages   rule.Set
	cache      *cache.Cache // or nil
	lookups    chan struct{}
	ca         *ca.CA
	sandbox    string
	peers      Peers
	names      *names.Table
	out        *egress.Dialer
	meter      *meter.Meter
	log        *logbook
	udp        udpFlows
	inbound    inbound
	rules      atomic.Pointer[rule.Set]
	narrowing  atomic.Pointer[narrowed]
	narrowable narrowable
	// requests counts the HTTP requests under way.
	requests atomic.Int64

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex // orders changes of rules, and Serve with Close
	allowed []string
}

// New checks cfg. It touches neither the network nor the host's trust store.
func New(cfg Config) (*Gateway, error) {
	var state State
	if cfg.State != nil {
		state = *cfg.State
	}
	if state.Version > stateVersion {
		return nil, fmt.Errorf("the saved network state has format %d, and this jetable reads up to %d; upgrade jetable", state.Version, stateVersion)
	}
	if cfg.Events == nil {
		cfg.Events = event.Discard
	}
	if cfg.CA == nil && (len(cfg.Secrets) > 0 || cfg.Policy.Inspect) {
		return nil, errors.New("secrets and --inspect need a certificate authority")
	}
	g := &Gateway{
		policy: cfg.Policy, login: cfg.Login, ca: cfg.CA, sandbox: cfg.Sandbox, peers: cfg.Peers,
		names: names.NewTable(state.Names), log: newLogbook(cfg.Events),
	}
	g.names.Records, g.lookups, g.own.known = g.records, make(chan struct{}, maxLookups), state.Login
	if g.learnLogin(); cfg.CacheDir != "" {
		g.cache = &cache.Cache{Dir: cfg.CacheDir, Limit: cache.Limit}
	}
	var err error
	if g.packages.Allow, err = rule.ParseAll(rule.DownloadsOnly(cfg.Policy.Packages)); err != nil {
		return nil, err
	}
	if g.secrets, err = broker(cfg.Secrets); err != nil {
		return nil, err
	}
	set, err := cfg.Policy.compile(g.secrets)
	if err != nil {
		return nil, err
	}
	g.rules.Store(&set)
	if cfg.Narrowing != nil {
		if err := g.Narrow(*cfg.Narrowing); err != nil {
			return nil, err
		}
	}
	if len(state.Allowed) > 0 && !cfg.Policy.Offline {
		if err := g.Allow(state.Allowed...); err != nil {
			return nil, err
		}
	}
	if g.out, err = egress.New(cfg.System); err != nil {
		return nil, err
	}
	limits := meter.Limits{Tokens: cfg.Policy.MaxTokens, USD: cfg.Policy.BudgetUSD}
	if g.meter, err = meter.New(limits, state.Spent, cfg.PricesFile, cfg.Events); err != nil {
		return nil, err
	}
	if cfg.Policy.Pool != "" {
		if err := g.meter.Share(cfg.Policy.Pool, cfg.Sandbox); err != nil {
			return nil, err
		}
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g, nil
}

// Serve answers the Ethernet frames on stream until it ends or the gateway is
// closed, then closes it and its connections. It may be called again.
func (g *Gateway) Serve(stream io.ReadWriteCloser) error {
	g.mu.Lock()
	if g.ctx.Err() != nil {
		g.mu.Unlock()
		return stream.Close()
	}
	g.running.Add(1)
	g.mu.Unlock()
	defer g.running.Done()
	return netstack.Serve(g.ctx, stream, handler{g})
}

// handler keeps the stack's callbacks out of the Gateway's own methods.
type handler struct{ *Gateway }

// State returns what a later gateway needs to serve the same guest.
func (g *Gateway) State() State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return State{Version: stateVersion, Names: g.names.Save(), Spent: g.meter.Spent(), Allowed: slices.Clip(g.allowed), Login: g.learnLogin()}
}

// Close ends every connection, and reports the last events before it returns.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
	g.log.close()
	return nil
}
