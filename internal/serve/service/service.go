package service

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// A Service is what protocols call. It holds nothing of any sandbox between requests.
type Service struct {
	Backend Backend
	// Keys has each tenant's name by key, and Quotas the limits of those that have their own, until SetKeys.
	Keys   map[string]string
	Quotas map[string]Limits
	Limits Limits
	Log    *slog.Logger
	// Templates is nil where none is built.
	Templates Templates

	current atomic.Pointer[roster]
	ledger  ownLedger
	// reserving is taken before the ledger.
	reserving Turns
	// doors has a *door for each doorKey.
	doors sync.Map
}

// Same compares a secret in constant time. Nothing is the same as an empty one.
func Same(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && secret != ""
}

// Find returns a sandbox to a caller that will itself check the client's right to it.
func (s *Service) Find(ctx context.Context, id string) (Sandbox, error) {
	if !IsID(id) {
		return Sandbox{}, NoSandbox(id)
	}
	return s.Backend.Get(ctx, id)
}

// Enter returns the running sandbox that a token admits to.
func (s *Service) Enter(ctx context.Context, id, token string) (Sandbox, error) {
	found, err := s.Find(ctx, id)
	if err != nil {
		return Sandbox{}, err
	}
	if !Same(token, found.Token) {
		return Sandbox{}, Unauthorized.Errorf("the access token is missing, or is not this sandbox's")
	}
	return s.Wake(ctx, found)
}

// leastWaking is the least time that Wake gives, so that the request which it is for can finish.
const leastWaking = 5 * time.Minute

// Wake counts a request against the sandbox's owner, and resumes a paused one that has AutoResume. Any other paused one is a Conflict.
func (s *Service) Wake(ctx context.Context, found Sandbox) (Sandbox, error) {
	if err := s.Charge(ctx, found.Owner, API); err != nil {
		return Sandbox{}, err
	}
	if found.State == Running {
		return found, nil
	}
	if found.Evicted != "" { // it would only grow again
		return Sandbox{}, Conflict.Errorf("sandbox %s was paused because %s; connect to it to resume it", found.ID, found.Evicted)
	}
	if !found.AutoResume || !s.roster().tenants[found.Owner] { // its key may have been withdrawn
		return Sandbox{}, IsPaused(found.ID)
	}
	found, _, err := Tenant{Name: found.Owner, service: s}.Connect(ctx, found.ID, min(max(found.Timeout, leastWaking), s.Limits.Timeout), true)
	return found, err
}

// deadline is the end of a timeout that begins now.
func (s *Service) deadline(timeout time.Duration) (time.Time, error) {
	if timeout < 0 || timeout > s.Limits.Timeout {
		return time.Time{}, Invalid.Errorf("the timeout must be between 0 and %s on this server", s.Limits.Timeout)
	}
	return time.Now().Add(timeout), nil
}
