package service

import (
	"context"
	"slices"
)

// A Use is an amount of a host. Memory and Disk are in bytes.
type Use struct {
	CPUs         float64
	Memory, Disk int64
}

// Add returns the sum.
func (u Use) Add(more Use) Use {
	return Use{u.CPUs + more.CPUs, u.Memory + more.Memory, u.Disk + more.Disk}
}

// FullSize is what s counts for where its use is not measured.
func FullSize(s Sandbox) Use { return Use{float64(s.CPUs), s.Memory, s.Disk} }

// Charges are what a backend's sandboxes and snapshots count for in their owners' quotas.
type Charges struct {
	// Of has them by ID. The processors and the memory of one that does not run are what it would start with.
	Of map[string]Use
	// New is what a sandbox starts with.
	New Use
	// Archived says that a snapshot has its own copy of the disk, where otherwise it shares its sandbox's.
	Archived bool
}

// snapshotOf is the most disk that a new snapshot takes.
func (c Charges) snapshotOf(sandbox Use) int64 {
	if c.Archived {
		return sandbox.Memory + sandbox.Disk
	}
	return sandbox.Memory
}

// A Governor is a Backend that measures what its sandboxes use as they run, and holds them to their owners' limits.
type Governor interface {
	// Capacity is what the host has. It is zero if these sandboxes cannot be measured.
	Capacity() Use
	// Govern gives it the limits, which may change at any time.
	Govern(Rules)
}

// Rules are what a Governor asks of a Service.
type Rules interface {
	LimitsOf(tenant string) Limits
	Shared() bool
	Shelved(tenant string) int64
}

// Shelved is the disk of a tenant's uploads and builds' records. It looks at each, so call it under no lock that others need.
func (s *Service) Shelved(tenant string) int64 {
	if s.Templates == nil {
		return 0
	}
	return s.Templates.Space(tenant)
}

// DiskReserve is what tenants must leave free of a file system of this size.
func DiskReserve(size int64) int64 { return min(4<<30, size/16) }

// owners has the owner of each ID.
type owners map[string]string

func (o owners) of(tenant string) (ids []string) {
	for id, owner := range o {
		if owner == tenant {
			ids = append(ids, id)
		}
	}
	return ids
}

// holdings are what takes room, or is about to.
type holdings struct {
	running, stored owners
	reserved        []Reservation
}

func holdingsOf(sandboxes []Sandbox, snapshots []Snapshot, reserved []Reservation) holdings {
	reserved = slices.DeleteFunc(slices.Clone(reserved), func(r Reservation) bool {
		return r.Salt != "" && slices.ContainsFunc(sandboxes, func(s Sandbox) bool { return s.Salt == r.Salt })
	})
	h := holdings{owners{}, owners{}, reserved}
	for _, s := range sandboxes {
		if s.State == Running || s.Stopping {
			h.running[s.ID] = s.Owner
		}
		if s.State != Running {
			h.stored[s.ID] = s.Owner
		}
	}
	for _, s := range snapshots {
		h.stored[s.ID] = s.Owner
	}
	for _, r := range reserved {
		h.running[r.Running], h.running[r.StillRunning] = r.Owner, r.Owner
		h.stored[r.Stored], h.stored[r.StillStored] = r.Owner, r.Owner
	}
	delete(h.running, "")
	delete(h.stored, "")
	return h
}

func (h holdings) use(tenant string, c Charges, shelved int64) Use {
	more, charged := shelved, map[string]Use{}
	for _, id := range h.stored.of(tenant) {
		charged[id] = Use{Disk: c.Of[id].Disk}
	}
	for _, id := range h.running.of(tenant) {
		charged[id] = c.Of[id]
	}
	for _, r := range h.reserved {
		like := c.Of[r.Like]
		switch _, exists := c.Of[r.Stored]; {
		case r.Owner != tenant:
		case r.Bytes > 0:
			more += r.Bytes
		case r.Running != "":
			charged[r.Running] = Use{max(like.CPUs, c.New.CPUs), max(like.Memory, c.New.Memory), max(c.Of[r.Running].Disk, c.New.Disk)}
		case r.Stored != "" && !exists: // so that many asked for at once cannot all pass
			charged[r.Stored] = Use{Disk: c.snapshotOf(like)}
		}
	}
	sum := Use{Disk: more}
	for _, each := range charged {
		sum = sum.Add(each)
	}
	return sum
}

// Uses returns what each tenant is charged for now.
func (s *Service) Uses(ctx context.Context, sandboxes []Sandbox, snapshots []Snapshot) (map[string]Use, error) {
	charges, err := s.Backend.Charges(ctx)
	uses, h := map[string]Use{}, holdingsOf(sandboxes, snapshots, nil)
	for _, tenant := range s.Tenants() {
		uses[tenant] = h.use(tenant, charges, s.Shelved(tenant))
	}
	return uses, err
}
