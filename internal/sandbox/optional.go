package sandbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/gateway"
)

// An Allower can reach more hosts from its next connection on. The rules are those of --allow.
type Allower interface {
	Allow(ctx context.Context, rules []string) error
}

// A Publisher has ports that answer on this computer's loopback.
type Publisher interface {
	// Publish makes the whole change or none of it, and returns all that is then published.
	Publish(ctx context.Context, change Ports) ([]gateway.Publish, error)
}

// A Resumer can start again after it has stopped, if it is kept. It is then detached.
type Resumer interface {
	Resume(ctx context.Context) error
	// Wake resumes it only if it was saved.
	Wake(ctx context.Context) error
}

// A Snapshotter can be taken back to an instant, whether it runs or not. Inspect lists the snapshots.
type Snapshotter interface {
	Snapshot(ctx context.Context, tag string) error
	Restore(ctx context.Context, tag string) (Outcome, error)
	RemoveSnapshot(ctx context.Context, tag string) error
}

// A Forker can start a copy of itself, with its processes. The copy is detached and kept.
type Forker interface {
	Fork(ctx context.Context, name string) (Sandbox, error)
}

// A Tethered sandbox runs on another computer. Its command outlives the terminal that started it,
// but its ports answer here, and the user's ssh-agent signs for it, only while a handle is open.
type Tethered interface {
	// Tether gives it both until Close, as its Start did.
	Tether(ctx context.Context) error
}

// ErrUnsupported means that a sandbox's host lacks an optional interface.
var ErrUnsupported = errors.New("its host does not offer that; use a sandbox on this computer")

// As returns s as the optional interface T. If it is none, the error says that jetable cannot verb it.
func As[T any](s Sandbox, verb string) (T, error) {
	able, ok := s.(T)
	if !ok {
		return able, Unsupported(verb, s.Record().Name)
	}
	return able, nil
}

// Unsupported is the one message for what a host cannot do.
func Unsupported(verb, what string) error {
	return fmt.Errorf("cannot %s %s: %w", verb, what, ErrUnsupported)
}
