package service_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/test/fixture/backend"
)

// stalling has guests that hold up their pauses and resumes, while meanwhile runs.
type stalling struct {
	*backend.Memory
	meanwhile func()
}

// Pause lists the sandbox as paused, and then fails.
func (s *stalling) Pause(ctx context.Context, id string, memory bool) error {
	err := s.Memory.Pause(ctx, id, memory)
	s.meanwhile()
	return errors.Join(err, second(s.Memory.Resume(ctx, id, time.Time{}, memory)), errors.New("the guest does not answer"))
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
	guests.meanwhile = refused
	first, _ := a.Create(ctx, service.Sandbox{})
	want(t, service.Internal, a.Pause(ctx, first.ID, true))
	want(t, 0, a.Kill(ctx, first.ID))

	timedOut, _ := guests.Create(ctx, service.Sandbox{Owner: a.Name, Stopping: true})
	want(t, 0, guests.Memory.Pause(ctx, timedOut.ID, true))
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
