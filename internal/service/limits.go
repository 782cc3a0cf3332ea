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

type usage struct{ running, stored int }

// reserve holds room in a tenant's quotas until release is called, by when the backend lists what took it.
// Replicas do not see each other's reservations, so a cluster's own quota is what holds exactly there.
func (t Tenant) reserve(ctx context.Context, more usage) (release func(), err error) {
	s := t.service
	s.mu.Lock()
	defer s.mu.Unlock()
	all, err := s.Backend.List(ctx)
	if err != nil {
		return nil, err
	}
	own, total := s.starting[t.Name], 0
	for _, u := range s.starting {
		total += u.running
	}
	for _, sandbox := range all {
		if sandbox.State == Running {
			total++
		}
		if sandbox.Owner == t.Name && sandbox.State == Running {
			own.running++
		} else if sandbox.Owner == t.Name {
			own.stored++
		}
	}
	// Deadlines pause sandboxes without asking, so a tenant that is past its store may start no more.
	snapshots, err := t.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	switch {
	case more.running > 0 && own.running+more.running > s.Limits.Running:
		return nil, OverQuota.Errorf("this key may run %d sandboxes at once; kill or pause one", s.Limits.Running)
	case more.running > 0 && total+more.running > s.Limits.Total:
		return nil, OverQuota.Errorf("this server runs %d sandboxes at once, and is full; try again when one has ended", s.Limits.Total)
	case more.stored >= 0 && own.stored+len(snapshots)+more.stored > s.Limits.Stored:
		return nil, OverQuota.Errorf("this key may keep %d paused sandboxes and snapshots; remove one", s.Limits.Stored)
	}
	if s.starting == nil {
		s.starting = map[string]usage{}
	}
	add := func(sign int) {
		u := s.starting[t.Name]
		s.starting[t.Name] = usage{u.running + sign*more.running, u.stored + sign*max(more.stored, 0)}
	}
	add(1)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		add(-1)
	}, nil
}
