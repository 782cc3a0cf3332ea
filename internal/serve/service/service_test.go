package service_test

import (
	"testing"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/test/fixture/backend"
)

func setUp(memory *backend.Memory) (s *service.Service, a, b service.Tenant) {
	s = &service.Service{
		Backend: memory, Keys: map[string]string{"key-a": "a", "key-b": "b"},
		Limits: service.Limits{Total: 3, Running: 2, Stored: 1, Timeout: time.Hour},
	}
	a, _ = s.Tenant("key-a")
	b, _ = s.Tenant("key-b")
	return s, a, b
}

func second[T any](_ T, err error) error { return err }

func want(t *testing.T, kind service.Kind, err error) {
	t.Helper()
	if service.KindOf(err) != kind {
		t.Errorf("got %v, want kind %d", err, kind)
	}
}

func TestQuotasCountSandboxesThatAreStarting(t *testing.T) {
	starting, proceed, done := make(chan bool), make(chan bool), make(chan error)
	_, a, b := setUp(&backend.Memory{Starting: func() { starting <- true; <-proceed }})
	create := func(tenant service.Tenant) error { return second(tenant.Create(t.Context(), service.Sandbox{})) }
	begin := func(tenant service.Tenant) {
		go func() { done <- create(tenant) }()
		<-starting
	}
	begin(a)
	begin(a)
	want(t, service.OverQuota, create(a))
	begin(b)
	want(t, service.OverQuota, create(b))
	close(proceed)
	for range 3 {
		want(t, 0, <-done)
	}
	want(t, service.OverQuota, create(b))
}

func TestQuotasHoldThroughPausesAndSnapshots(t *testing.T) {
	ctx := t.Context()
	s, a, _ := setUp(&backend.Memory{})
	first, _ := a.Create(ctx, service.Sandbox{Timeout: time.Minute, AutoResume: true})
	want(t, 0, a.Pause(ctx, first.ID, true))
	other, _ := a.Create(ctx, service.Sandbox{})
	want(t, service.OverQuota, a.Pause(ctx, other.ID, true))
	want(t, service.OverQuota, second(a.Snapshot(ctx, other.ID, "")))
	if forks, err := a.Fork(ctx, other.ID, time.Minute, 2); len(forks) != 1 || forks[0].Token == other.Token || service.KindOf(err) != service.OverQuota {
		t.Error(forks, err)
	}
	want(t, service.OverQuota, second(s.Enter(ctx, first.ID, first.Token)))
	want(t, 0, a.Kill(ctx, other.ID))
	want(t, 0, second(s.Enter(ctx, first.ID, first.Token)))

	want(t, 0, a.Pause(ctx, first.ID, true))
	s.SetKeys(map[string]string{"key-b": "b"}, nil)
	want(t, service.Conflict, second(s.Enter(ctx, first.ID, first.Token)))
}

func TestATokenAdmitsToOneSandbox(t *testing.T) {
	ctx := t.Context()
	s, a, _ := setUp(&backend.Memory{})
	one, _ := a.Create(ctx, service.Sandbox{Token: "chosen"})
	two, _ := a.Create(ctx, service.Sandbox{})
	for _, token := range []string{"", "chosen", "key-a", two.Token} {
		want(t, service.Unauthorized, second(s.Enter(ctx, one.ID, token)))
	}
	want(t, service.Unauthorized, second(s.Tenant(one.Token)))
	want(t, 0, second(s.Enter(ctx, one.ID, one.Token)))
	want(t, service.NotFound, second(s.Enter(ctx, "../"+one.ID, one.Token)))
}
