package service_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/test/fixture/backend"
)

// stalling has guests that hold up their pauses and resumes, while meanwhile runs.
type stalling struct {
	*backend.Memory
	meanwhile func()
}

// failPause is for a sandbox that is listed as paused.
func (s *stalling) failPause(id string) error {
	s.meanwhile()
	return errors.Join(second(s.Memory.Resume(context.Background(), id, time.Time{}, true)), errors.New("the guest does not answer"))
}

func (s *stalling) Resume(ctx context.Context, id string, deadline time.Time, memory bool) (service.Sandbox, error) {
	s.meanwhile()
	return s.Memory.Resume(ctx, id, deadline, memory)
}

func TestAMachineThatIsSlowToStopKeepsItsRoom(t *testing.T) {
	ctx, guests := t.Context(), &stalling{Memory: &backend.Memory{}}
	s, a, _ := setUp(guests.Memory)
	s.Backend, s.Limits.Running, s.Limits.Stored = guests, 1, 10
	refused := func() { want(t, service.OverQuota, second(a.Create(ctx, service.Sandbox{}))) }
	guests.meanwhile, guests.Paused = refused, guests.failPause
	first, _ := a.Create(ctx, service.Sandbox{})
	want(t, service.Internal, a.Pause(ctx, first.ID, true))
	want(t, 0, a.Kill(ctx, first.ID))

	timedOut, _ := guests.Create(ctx, service.Sandbox{Owner: a.Name, Stopping: true})
	guests.Paused = nil
	want(t, 0, service.Halt(ctx, guests, timedOut.ID, sandbox.Stop{}))
	refused()
}

func TestRequestsThatWakeOneSandboxShareItsRoom(t *testing.T) {
	ctx, guests := t.Context(), &stalling{Memory: &backend.Memory{}}
	s, a, _ := setUp(guests.Memory)
	paused, _ := a.Create(ctx, service.Sandbox{AutoResume: true})
	want(t, 0, a.Pause(ctx, paused.ID, true))
	s.Backend, s.Limits.Running = guests, 1
	guests.meanwhile = func() {
		guests.meanwhile = func() {}
		want(t, service.OverQuota, second(a.Create(ctx, service.Sandbox{})))
		want(t, 0, second(s.Enter(ctx, paused.ID, paused.Token)))
	}
	want(t, 0, second(s.Enter(ctx, paused.ID, paused.Token)))
}

func TestEachLimitOfUseRefusesItsOwnTenant(t *testing.T) {
	for words, limit := range map[string]service.Use{"processors": {CPUs: 4}, "of memory": {Memory: 2 << 30}, "of disk": {Disk: 20 << 30}} {
		ctx := t.Context()
		s, a, b := setUp(&backend.Memory{Each: service.Use{CPUs: 2, Memory: 1 << 30, Disk: 10 << 30}})
		s.Limits = service.DefaultLimits()
		own := s.Limits
		own.Use = limit
		s.SetKeys(s.Keys, map[string]service.Limits{a.Name: own})
		first, _ := a.Create(ctx, service.Sandbox{})
		want(t, 0, second(a.Create(ctx, service.Sandbox{})))
		if _, err := a.Create(ctx, service.Sandbox{}); service.KindOf(err) != service.OverQuota || !strings.Contains(err.Error(), words) {
			t.Error(words, err)
		}
		for range 3 {
			want(t, 0, second(b.Create(ctx, service.Sandbox{})))
		}
		// A pause frees all but the disk.
		want(t, 0, a.Pause(ctx, first.ID, true))
		if limit.Disk > 0 {
			want(t, service.OverQuota, second(a.Create(ctx, service.Sandbox{})))
			want(t, service.OverQuota, second(a.Snapshot(ctx, first.ID, "")))
			want(t, 0, a.Kill(ctx, first.ID))
		}
		want(t, 0, second(a.Create(ctx, service.Sandbox{})))
	}
}

func TestAnImageIsATenantsOnlyIfItIsShared(t *testing.T) {
	s, a, b := setUp(&backend.Memory{})
	own := s.Limits
	own.Images = []string{"tools"}
	s.SetKeys(map[string]string{"key-a": "a", "key-b": "b", "key": service.Operator}, map[string]service.Limits{a.Name: own})
	operator, _ := s.Tenant("key")
	want(t, 0, second(a.Create(t.Context(), service.Sandbox{Template: "tools"})))
	want(t, service.NotFound, second(a.Create(t.Context(), service.Sandbox{Template: "private"})))
	want(t, service.NotFound, second(b.Create(t.Context(), service.Sandbox{Template: "tools"})))
	want(t, 0, second(operator.Create(t.Context(), service.Sandbox{Template: "private"})))
}

func TestACreateThatIsRepeatedMakesOneSandbox(t *testing.T) {
	ctx, memory := t.Context(), &backend.Memory{}
	s, a, b := setUp(memory)
	s.Limits.Running = 1
	asked := service.Sandbox{Timeout: time.Minute, Request: service.Request{Key: "once"}}
	different := asked
	different.Env = map[string]string{"A": "b"}
	wantCode := func(s service.Sandbox, code string) {
		t.Helper()
		if e, ok := errors.AsType[*service.Error](second(a.Create(ctx, s))); !ok || e.Kind != service.Conflict || e.Code != code {
			t.Error(e, code)
		}
	}
	memory.Starting = func() {
		wantCode(asked, "idempotency_in_progress")
		wantCode(different, "idempotency_request_mismatch")
	}
	first, err := a.Create(ctx, asked)
	memory.Starting = nil
	if again, againErr := a.Create(ctx, asked); err != nil || againErr != nil || again.ID != first.ID || again.Token != first.Token {
		t.Error(again, err, againErr)
	}
	wantCode(different, "idempotency_request_mismatch")
	if others, err := b.Create(ctx, asked); err != nil || others.ID == first.ID {
		t.Error(others, err)
	}
}

func TestOneOfSeveralTenantsGetsHalfOfTheSandboxes(t *testing.T) {
	s, a, b := setUp(&backend.Memory{})
	s.Limits.Total, s.Limits.Running = 2, 0
	want(t, 0, second(a.Create(t.Context(), service.Sandbox{})))
	want(t, service.OverQuota, second(a.Create(t.Context(), service.Sandbox{})))
	if s.Limits.Total = 1; b.Limits().Running != 1 {
		t.Error(b.Limits())
	}
	s.Limits.Total = 2
	s.SetKeys(map[string]string{"key-a": "a"}, nil)
	want(t, 0, second(a.Create(t.Context(), service.Sandbox{})))
}

// measuring has no templates, and tells their space.
type measuring func(tenant string) int64

func (m measuring) Space(tenant string) int64 { return m(tenant) }

func (measuring) Find(_ context.Context, _ service.Tenant, name string) (service.Snapshot, error) {
	return service.Snapshot{}, service.NoTemplate(name)
}

func TestMeasuringOneTenantsUploadsHoldsUpNoOther(t *testing.T) {
	s, a, b := setUp(&backend.Memory{})
	s.Limits.Disk, s.Templates = 1<<20, measuring(func(tenant string) int64 {
		if tenant != a.Name {
			return 0
		}
		want(t, 0, second(b.Create(t.Context(), service.Sandbox{})))
		return 2 << 20
	})
	want(t, service.OverQuota, second(a.Create(t.Context(), service.Sandbox{})))
}

type archiving struct{ *backend.Memory }

func (a archiving) Charges(ctx context.Context) (service.Charges, error) {
	c, err := a.Memory.Charges(ctx)
	c.Archived = true
	return c, err
}

func TestASnapshotThatIsAnArchiveNeedsRoomForTheDisk(t *testing.T) {
	memory := &backend.Memory{Each: service.Use{Memory: 1, Disk: 10}}
	s, a, _ := setUp(memory)
	s.Backend, s.Limits.Disk = archiving{memory}, 20
	made, _ := a.Create(t.Context(), service.Sandbox{})
	want(t, service.OverQuota, second(a.Snapshot(t.Context(), made.ID, "")))
	s.Limits.Disk = 21
	want(t, 0, second(a.Snapshot(t.Context(), made.ID, "")))
}
