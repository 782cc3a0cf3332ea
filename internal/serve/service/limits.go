package service

import (
	"context"
	"strings"
	"time"
)

// Limits bound what clients may ask. Each is needed.
type Limits struct {
	// Total is the most running sandboxes of all tenants together.
	Total int
	// Running is the most that one tenant may run, and Stored the most paused sandboxes and snapshots that it may have.
	Running, Stored int
	// Timeout is the furthest that a deadline may be.
	Timeout time.Duration
	// Upload is the most bytes that one request may write to a sandbox's files.
	Upload int64
}

// DefaultLimits are those of a server that is given none.
func DefaultLimits() Limits {
	return Limits{Total: 100, Running: 100, Stored: 100, Timeout: 24 * time.Hour, Upload: 1 << 30}
}

// MaxBody is the most bytes in a request that is not an upload.
const MaxBody = 1 << 20

// maxTable is the most bytes in a sandbox's metadata, and in its variables.
const maxTable = 64 << 10

func checkTable(what string, table map[string]string) error {
	size := 0
	for key, value := range table {
		size += len(key) + len(value) + 2
	}
	if size > maxTable {
		return TooLarge.Errorf("the %s take %d bytes, and the limit is %d", what, size, maxTable)
	}
	return nil
}

func checkEnv(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return Invalid.Errorf("%.64q cannot be a variable: its name must not be empty or hold =, and it must hold no NUL", name)
		}
	}
	return checkTable("variables", env)
}

func checkNetwork(n *Network) error {
	if n == nil {
		return nil
	}
	if err := n.Check(); err != nil {
		return Invalid.Errorf("%v", err)
	}
	return nil
}

// A reservation is the room that one request holds in its tenant's quotas. Each
// field is an ID, or empty. An ID counts once, however many reservations and lists have it.
type reservation struct {
	// running and stored must fit in the quotas.
	running, stored string
	// stillRunning and stillStored keep the room that a sandbox has, whatever the backend
	// lists meanwhile: a guest can make its own pause slow, and then make it fail.
	stillRunning, stillStored string
}

// usage has the owner of each ID that takes room.
type usage struct{ running, stored map[string]string }

func (u usage) add(owner string, r reservation) {
	u.running[r.running], u.running[r.stillRunning] = owner, owner
	u.stored[r.stored], u.stored[r.stillStored] = owner, owner
	delete(u.running, "")
	delete(u.stored, "")
}

// usage needs s.mu.
func (s *Service) usage(ctx context.Context) (usage, error) {
	u := usage{map[string]string{}, map[string]string{}}
	sandboxes, err := s.Backend.List(ctx)
	if err != nil {
		return u, err
	}
	for _, sandbox := range sandboxes {
		if sandbox.State == Running || sandbox.Stopping {
			u.running[sandbox.ID] = sandbox.Owner
		}
		if sandbox.State != Running {
			u.stored[sandbox.ID] = sandbox.Owner
		}
	}
	snapshots, err := s.Backend.Snapshots(ctx)
	for _, snapshot := range snapshots {
		u.stored[snapshot.ID] = snapshot.Owner
	}
	for r, owner := range s.reserved {
		u.add(owner, *r)
	}
	return u, err
}

func (t Tenant) share(owners map[string]string) (count int) {
	for _, owner := range owners {
		if owner == t.Name {
			count++
		}
	}
	return count
}

// reserve holds room in a tenant's quotas until release is called, by when the backend lists what took it.
// Replicas do not see each other's reservations, so a cluster's own quota is what holds exactly there.
func (t Tenant) reserve(ctx context.Context, r reservation) (release func(), err error) {
	s := t.service
	s.mu.Lock()
	defer s.mu.Unlock()
	u, err := s.usage(ctx)
	if err != nil {
		return nil, err
	}
	u.add(t.Name, r)
	switch {
	case r.running != "" && t.share(u.running) > s.Limits.Running:
		return nil, OverQuota.Errorf("this key is at its limit of running sandboxes, %d; kill or pause one", s.Limits.Running)
	case r.running != "" && len(u.running) > s.Limits.Total:
		return nil, OverQuota.Errorf("this server is full, at its limit of running sandboxes, %d; try again when one has ended", s.Limits.Total)
	// Deadlines pause sandboxes without asking, so a tenant that is past its store may only resume them.
	case r.stillStored == "" && t.share(u.stored) > s.Limits.Stored:
		return nil, OverQuota.Errorf("this key may keep %d paused sandboxes and snapshots; remove one", s.Limits.Stored)
	}
	if s.reserved == nil {
		s.reserved = map[*reservation]string{}
	}
	s.reserved[&r] = t.Name
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.reserved, &r)
	}, nil
}
