package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/jetable/jetable/internal/settings"
)

// A Reservation is the room that one request holds in its tenant's quotas. Running and the
// next four are IDs, or empty. An ID counts once, however many reservations and lists have it.
type Reservation struct {
	Owner string `json:"owner"`
	// Running and Stored must fit in the quotas.
	Running string `json:"running,omitempty"`
	Stored  string `json:"stored,omitempty"`
	// StillRunning and StillStored keep the room that a sandbox has, whatever the backend
	// lists meanwhile: a guest can make its own pause slow, and then make it fail.
	StillRunning string `json:"still_running,omitempty"`
	StillStored  string `json:"still_stored,omitempty"`
	// Like is the sandbox or the snapshot whose memory is loaded or saved.
	Like string `json:"like,omitempty"`
	// Bytes are more of disk, and Spare says that no cached step is to make way for it.
	Bytes int64 `json:"bytes,omitempty"`
	Spare bool  `json:"spare,omitempty"`
	// Salt is that of a new sandbox, which once it is listed counts under its own ID, in place of Running.
	Salt string `json:"salt,omitempty"`
	// Request is that of a sandbox that is to be made only once.
	Request Request `json:"request,omitzero"`
}

// A Ledger holds reservations. A Backend that several servers share is one, so that each sees the others'.
type Ledger interface {
	// Reserve holds r until release is called, unless fits refuses it. No two
	// calls of fits both leave out each other's reservation, and both succeed.
	Reserve(ctx context.Context, r Reservation, fits func(others []Reservation) error) (release func(), err error)
}

// ownLedger is that of a server which has its backend to itself.
type ownLedger struct {
	mu   sync.Mutex
	held map[*Reservation]Reservation
}

func (l *ownLedger) Reserve(_ context.Context, r Reservation, fits func([]Reservation) error) (func(), error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := fits(slices.Collect(maps.Values(l.held))); err != nil {
		return nil, err
	}
	if l.held == nil {
		l.held = map[*Reservation]Reservation{}
	}
	l.held[&r] = r
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, &r)
	}, nil
}

// reserve holds room in a tenant's quotas until release is called, by when the backend lists what took it.
func (t Tenant) reserve(ctx context.Context, r Reservation) (release func(), err error) {
	for r.Owner = t.Name; ; {
		release, err = t.tryReserve(ctx, r)
		if !errors.Is(err, errFull) || r.Spare || !t.dropStep(ctx, r.Like) {
			return release, err
		}
	}
}

// tryReserve measures the tenant's uploads in its own turn, and before the ledger's, for which all tenants wait.
func (t Tenant) tryReserve(ctx context.Context, r Reservation) (release func(), err error) {
	done, err := t.service.reserving.Take(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	defer done()
	limits, shelved := t.Limits(), int64(0)
	if limits.Disk > 0 {
		shelved = t.service.Shelved(t.Name)
	}
	ledger, shared := t.service.Backend.(Ledger)
	if !shared {
		ledger = &t.service.ledger
	}
	return ledger.Reserve(ctx, r, func(others []Reservation) error { return t.fits(ctx, r, others, limits, shelved) })
}

func (t Tenant) fits(ctx context.Context, r Reservation, others []Reservation, limits Limits, shelved int64) error {
	backend := t.service.Backend
	sandboxes, err := backend.List(ctx)
	if err != nil {
		return err
	}
	if err := r.Request.checkNew(t.Name, sandboxes, others); err != nil {
		return err
	}
	snapshots, err := backend.Snapshots(ctx)
	if err != nil {
		return err
	}
	h := holdingsOf(sandboxes, snapshots, append(slices.Clip(others), r))
	switch {
	case r.Running != "" && len(h.running.of(t.Name)) > limits.Running:
		return OverQuota.Errorf("this key is at its limit of running sandboxes, %d; kill or pause one", limits.Running)
	case r.Running != "" && len(h.running) > limits.Total:
		return OverQuota.Errorf("this server is full, at its limit of running sandboxes, %d; try again when one has ended", limits.Total)
	// Deadlines pause sandboxes without asking, so a tenant that is past its store may only resume them.
	case r.StillStored == "" && len(h.stored.of(t.Name)) > limits.Stored:
		return full("this key may keep %d paused sandboxes, snapshots and templates; remove one", limits.Stored)
	case limits.Use == Use{}:
		return nil
	}
	charges, err := backend.Charges(ctx)
	if err != nil {
		return err
	}
	switch use := h.use(t.Name, charges, shelved); {
	case r.Running != "" && limits.CPUs > 0 && use.CPUs > limits.CPUs:
		return OverQuota.Errorf("this key's sandboxes would have %g processors, and its limit is %g; kill or pause one", use.CPUs, limits.CPUs)
	case r.Running != "" && limits.Memory > 0 && use.Memory > limits.Memory:
		return OverQuota.Errorf("this key's sandboxes would use %s of memory, and its limit is %s; kill or pause one", settings.Size(use.Memory), settings.Size(limits.Memory))
	case limits.Disk > 0 && use.Disk > limits.Disk:
		return full("this key's sandboxes, snapshots and templates would take %s of disk, and its limit is %s; remove one", settings.Size(use.Disk), settings.Size(limits.Disk))
	}
	return nil
}
