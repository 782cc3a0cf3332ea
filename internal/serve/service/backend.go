// Package service offers sandboxes to programs, whatever protocol they speak.
// A Backend runs sandboxes and holds all their state. A Service stands before
// it, and decides who may do what.
//
// It distrusts its clients, each of which may hold a key and be hostile to the
// others and to the host, and it distrusts their guests.
package service

import (
	"context"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

// A Backend runs sandboxes, and ends each at its deadline. It checks no owner,
// token or quota. Its methods may be called at once, and return an *Error for
// what is the client's to mend, such as a Network beyond the server's policy.
type Backend interface {
	// Create starts s, and returns when it can run commands. It chooses the ID
	// unless s has one, and fills in the state, the start and the sizes.
	// s.Template is an image's name, unless s.Snapshot is set.
	Create(ctx context.Context, s Sandbox) (Sandbox, error)
	// Fork is Create from a running sandbox's present disk and memory.
	Fork(ctx context.Context, parent string, s Sandbox) (Sandbox, error)
	// Get and List are called for most requests, and must be quick.
	Get(ctx context.Context, id string) (Sandbox, error)
	List(ctx context.Context) ([]Sandbox, error)
	Update(ctx context.Context, id string, c Change) (Sandbox, error)
	// Kill removes a sandbox, running or paused.
	Kill(ctx context.Context, id string) error

	// Pause keeps the disk, and the processes too if memory is set. It is a Conflict if the sandbox is paused.
	Pause(ctx context.Context, id string, memory bool) error
	// Resume starts a paused sandbox, afresh from its disk unless memory is set. It is a Conflict if the sandbox runs.
	Resume(ctx context.Context, id string, deadline time.Time, memory bool) (Sandbox, error)

	// Snapshot stores the sandbox s.Sandbox as s, and leaves it as it was. A snapshot outlives its sandbox.
	Snapshot(ctx context.Context, s Snapshot) error
	Snapshots(ctx context.Context) ([]Snapshot, error)
	RemoveSnapshot(ctx context.Context, id string) error

	// Metrics returns recent samples, oldest first.
	Metrics(ctx context.Context, id string) ([]Sample, error)
	// Open makes a request of a running sandbox's guest, such as an Exec or a Dial,
	// and returns its stream, which outlasts ctx. The guest's refusal is a *wire.Refusal.
	Open(ctx context.Context, id string, request wire.Request) (wire.Conn, error)

	// Health returns why no sandbox could be made now, or nil.
	Health(ctx context.Context) error
}
