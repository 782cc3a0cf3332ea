package service

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A Visit is one request, from its arrival to its end. It counts against a tenant once it has shown whose it is.
type Visit struct {
	// Admitted, unless nil, is told the tenant when the request has passed its limits.
	Admitted func(tenant string)

	mu     sync.Mutex
	door   *door
	bulky  bool
	turned bool
}

type visitKey struct{}

// In returns a context whose requests of a Service are v's.
func (v *Visit) In(ctx context.Context) context.Context { return context.WithValue(ctx, visitKey{}, v) }

// TurnedAway reports whether the request was past its tenant's rate or connections.
func (v *Visit) TurnedAway() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.turned
}

// End gives back what the request held.
func (v *Visit) End() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if d := v.door; d != nil {
		if v.bulky {
			<-d.bulk
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.open--
	}
	v.door, v.bulky = nil, false
}

// An Entrance has limits of its own, so that visitors to a tenant's public ports cannot lock it out of the API.
type Entrance int

// The entrances.
const (
	API Entrance = iota
	Ports
)

type doorKey struct {
	tenant string
	at     Entrance
}

type door struct {
	// bulk has a token for each request that holds more than MaxBody in the server's memory.
	bulk chan struct{}

	mu   sync.Mutex
	open int
	rate *rate.Limiter
}

const maxBulky = 4

// Slowing is how long a request that is refused waits for its answer, so that a flood of them costs little.
const Slowing = 100 * time.Millisecond

func (d *door) enter(l Limits) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rate == nil || d.rate.Limit() != rate.Limit(l.Rate) {
		d.rate = rate.NewLimiter(rate.Limit(l.Rate), 2*l.Rate)
	}
	switch {
	case l.Connections > 0 && d.open >= l.Connections:
		return again(OverQuota.Errorf("this tenant is at its limit of open requests and streams, %d; close some", l.Connections))
	case l.Rate > 0 && !d.rate.Allow():
		return again(OverQuota.Errorf("this tenant is past its limit of %d requests a second; slow down", l.Rate))
	}
	d.open++
	return nil
}

// Admit returns the holder of a request's key, unless the request is past that one's limits.
func (s *Service) Admit(ctx context.Context, key string) (Tenant, error) {
	t, err := s.Tenant(key)
	if err != nil {
		return t, err
	}
	return t, s.Charge(ctx, t.Name, API)
}

// Charge counts the request of ctx against a tenant, unless it has been counted.
func (s *Service) Charge(ctx context.Context, tenant string, at Entrance) error {
	v, ok := ctx.Value(visitKey{}).(*Visit)
	if !ok {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.door != nil {
		return nil
	}
	found, ok := s.doors.Load(doorKey{tenant, at})
	if !ok {
		found, _ = s.doors.LoadOrStore(doorKey{tenant, at}, &door{bulk: make(chan struct{}, maxBulky)})
	}
	if err := found.(*door).enter(s.LimitsOf(tenant)); err != nil {
		v.turned = true
		time.Sleep(Slowing)
		return err
	}
	if v.door = found.(*door); v.Admitted != nil {
		v.Admitted(tenant)
	}
	return nil
}

// Bulky waits until the request of ctx may hold more than MaxBody, as only a few of a tenant's do at once.
// It may until it ends, or calls done.
func Bulky(ctx context.Context) (done func(), err error) {
	v, ok := ctx.Value(visitKey{}).(*Visit)
	if !ok {
		return func() {}, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.door == nil || v.bulky {
		return func() {}, nil
	}
	select {
	case v.door.bulk <- struct{}{}:
		v.bulky = true
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.bulky {
			v.bulky = false
			<-v.door.bulk
		}
	}, nil
}
