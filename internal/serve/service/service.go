package service

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// A Service is what protocols call. It holds nothing of any sandbox between requests.
type Service struct {
	Backend Backend
	// Keys has each tenant's name, by key.
	Keys   map[string]string
	Limits Limits
	Log    *slog.Logger

	mu sync.Mutex
	// reserved has the tenant of each request that has passed the quotas, and is under way.
	reserved map[*reservation]string
}

// Tenant returns the holder of a key.
func (s *Service) Tenant(key string) (Tenant, error) {
	name := ""
	for known, tenant := range s.Keys {
		if Same(key, known) {
			name = tenant
		}
	}
	if name == "" {
		return Tenant{}, Unauthorized.Errorf("the API key is missing, or is not one of this server's")
	}
	return Tenant{Name: name, service: s}, nil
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

// Wake resumes a paused sandbox that has AutoResume. Any other paused one is a Conflict.
func (s *Service) Wake(ctx context.Context, found Sandbox) (Sandbox, error) {
	if found.State == Running {
		return found, nil
	}
	if !found.AutoResume || !slices.Contains(slices.Collect(maps.Values(s.Keys)), found.Owner) { // its key may have been withdrawn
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
