package service_test

import (
	"context"
	"errors"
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
