// Package meter counts the tokens in the replies of Anthropic's, OpenAI's and
// Gemini's APIs, prices them, and stops further calls at a limit.
//
// Requests come from the guest and are distrusted: under a limit, one whose
// cost could not be counted is refused, and one that is cut short is estimated.
package meter

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/jetable/jetable/internal/host/event"
)

// MaxCalls is how many model calls run at once under a limit. Others wait, so
// that this many at most can overshoot it.
const MaxCalls = 8

// Limits are what a sandbox may spend. Zero is no limit.
type Limits struct {
	Tokens int64
	USD    float64
}

// Spent is what a sandbox has spent. Tokens of every kind count alike.
type Spent struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
}

// A Meter keeps the account of one sandbox.
type Meter struct {
	limits Limits
	prices func() (Prices, error)
	events event.Sink
	slots  chan struct{}

	mu    sync.Mutex
	spent Spent
	// account is its file in the pool, or nil.
	account *os.File
}

// New returns a meter that goes on from spent. Only a budget has it read the prices now.
func New(limits Limits, spent Spent, pricesFile string, events event.Sink) (*Meter, error) {
	m := &Meter{
		limits: limits, spent: spent, events: events, slots: make(chan struct{}, MaxCalls),
		prices: sync.OnceValues(func() (Prices, error) { return LoadPrices(pricesFile) }),
	}
	if limits.USD > 0 {
		if _, err := m.prices(); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// Share has the limits hold for all the sandboxes of a pool together. It comes before the first call.
func (m *Meter) Share(pool, sandbox string) (err error) {
	m.account, err = joinPool(pool, sandbox, m.spent)
	return err
}

// Spent returns the totals so far, calls in flight included.
func (m *Meter) Spent() Spent {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent
}

// MustSee reports whether a limit would mean nothing if requests to host passed unread.
func (m *Meter) MustSee(host string) bool { return m.limited() && SellsTokens(host) }

func (m *Meter) limited() bool { return m.limits != Limits{} }

func (m *Meter) charge(tokens int64, usd float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent.Tokens += tokens
	if m.spent.USD += usd; m.account != nil {
		_ = tell(m.account, m.spent) // It has its room, and this one goes by its own figure too.
	}
}

// exhausted returns a *Stop once a limit is reached.
func (m *Meter) exhausted() error {
	spent := m.Spent()
	if m.account != nil {
		all := Pooled(filepath.Dir(m.account.Name()))
		spent = Spent{max(spent.Tokens, all.Tokens), max(spent.USD, all.USD)}
	}
	switch {
	case m.limits.Tokens > 0 && spent.Tokens >= m.limits.Tokens:
		return stopf("the limit of %d tokens (--max-tokens) is spent", m.limits.Tokens)
	case m.limits.USD > 0 && spent.USD >= m.limits.USD:
		return stopf("the budget of $%g (--budget) is spent", m.limits.USD)
	}
	return nil
}

// A Stop is the refusal of a model call.
type Stop struct {
	Reason string
	status int
}

func stopf(format string, args ...any) *Stop {
	// Agents show a 400 to the user, where they would retry a 402 or a 429.
	return &Stop{Reason: fmt.Sprintf(format, args...), status: http.StatusBadRequest}
}

func (s *Stop) Error() string { return s.Reason }

// Answer writes the refusal as an error that clients of all three APIs understand.
func (s *Stop) Answer(w http.ResponseWriter) {
	message, _ := json.Marshal("jetable stopped this model call: " + s.Reason)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.WriteHeader(s.status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","status":"FAILED_PRECONDITION","message":%s}}`+"\n", message)
}
