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

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// A Backend lends a host's sandboxes to clients. It adds what a sandbox.Host does not know: whose
// each is, until when, and the snapshots that outlive one. It ends each at its deadline, and checks no
// owner, token or quota. Its methods may be called at once, and return an *Error for what is the
// client's to mend, such as a Network beyond the server's policy.
type Backend interface {
	// Open is a sandbox.Host's. To Stop a sandbox pauses it, and one that is paused gives AlreadyPaused.
	// The handle holds nothing, and need not be closed.
	Open(ctx context.Context, id string) (sandbox.Sandbox, error)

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
	// Resume starts a paused sandbox, afresh from its disk unless memory is set. It is a Conflict if the sandbox runs.
	Resume(ctx context.Context, id string, deadline time.Time, memory bool) (Sandbox, error)

	// Snapshot stores the sandbox s.Sandbox as s, and leaves it as it was. A snapshot outlives its sandbox.
	Snapshot(ctx context.Context, s Snapshot) error
	Snapshots(ctx context.Context) ([]Snapshot, error)
	RemoveSnapshot(ctx context.Context, id string) error

	// Metrics returns recent samples, oldest first.
	Metrics(ctx context.Context, id string) ([]Sample, error)

	// Receipt and Logs give NoSandbox unless the sandbox is the owner's, or was until it ended.
	Receipt(ctx context.Context, owner, id string) (*receipt.Report, error)
	Logs(ctx context.Context, owner, id string, q LogQuery) ([]Log, error)

	// Charges is called for each start, pause and snapshot of a tenant that has a limit of Use.
	Charges(ctx context.Context) (Charges, error)
	// Vault is the same for all servers that have these sandboxes.
	Vault() Vault

	// Health returns why no sandbox could be made now, or nil.
	Health(ctx context.Context) error
}

// AlreadyPaused is the ending of a sandbox that another request, or its deadline, has paused.
var AlreadyPaused = sandbox.Ending{Code: sandbox.StatusStopped, Reason: "the sandbox had stopped already"}

// Halt pauses a sandbox. It is a Conflict if that is paused.
func Halt(ctx context.Context, b Backend, id string, how sandbox.Stop) error {
	s, err := b.Open(ctx, id)
	if err != nil {
		return err
	}
	ending, err := sandbox.Halt(ctx, s, how)
	if ending == AlreadyPaused {
		return IsPaused(id)
	}
	return err
}

// Guest makes a request of a running sandbox's guest, as a sandbox.Sandbox's does.
func Guest(ctx context.Context, b Backend, id string, request wire.Request) (wire.Conn, error) {
	s, err := b.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.Guest(ctx, request)
}
