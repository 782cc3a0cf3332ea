package sandbox

import (
	"context"
	"net"
	"syscall"

	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wire"
)

// A Sandbox is a handle on one. Exec, Run and Dial are written on top of it.
type Sandbox interface {
	// Record is what was known when it was started or opened. Its Receipt and its folders are this computer's.
	Record() Record
	// Inspect looks at the sandbox now.
	Inspect(ctx context.Context) (Info, error)
	// Guest makes a request of the guest, and returns its stream, which outlasts ctx. A refusal is a *wire.Refusal.
	Guest(ctx context.Context, r wire.Request) (Conn, error)
	// Detach lets the sandbox outlive this process.
	Detach(ctx context.Context, d Detach) error
	// Stop ends the sandbox, and says how it ended: as how says, unless it had ended already. Its receipt is complete by then.
	Stop(ctx context.Context, how Stop) (Ending, error)
	// Wait is Stop for a sandbox that is to end by itself.
	Wait(ctx context.Context) (Ending, error)
	// Remove deletes the sandbox with its disk and snapshots, and kills it first if force is set. Its receipt stays.
	Remove(ctx context.Context, force bool) error
	// Close lets go of the handle. A sandbox that is detached, or that another started, goes on.
	Close() error
}

// A Conn is a stream to a guest.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// These are the supervisor's words, which every host uses.
type (
	// A Record describes a sandbox.
	Record = supervisor.Record
	// Detach says how a sandbox goes on.
	Detach = supervisor.Detach
	// Stop says how to end one.
	Stop = supervisor.Stop
	// An Ending says how it ended.
	Ending = supervisor.Ending
	// Ports changes which ports are published.
	Ports = supervisor.Ports
	// A Snapshot is a sandbox at one instant.
	Snapshot = supervisor.Snapshot
	// A Change takes, removes or restores a snapshot, or forks.
	Change = supervisor.Change
	// A Rewind goes to the end of a turn, or takes that back.
	Rewind = supervisor.Rewind
	// An Outcome says what either did.
	Outcome = supervisor.Outcome
	// A Lease is the terms on which a client of `serve` has a sandbox.
	Lease = supervisor.Lease
)

// LeastShare is the least of the time that a throttle leaves a machine.
const LeastShare = supervisor.LeastShare

// MainID is the ID of the sandbox's own command. An Exec of it with no Args attaches to it.
const MainID = supervisor.MainID

// The exit statuses that are jetable's own. StatusStopped is that of a command that was cut short by Halt.
const (
	StatusTimeout = supervisor.StatusTimeout
	StatusFailed  = supervisor.StatusFailed
	StatusStopped = 128 + int(syscall.SIGTERM)
)

// Info is a sandbox as `ls --json` shows it.
type Info struct {
	Record
	State     State      `json:"state"`
	Snapshots []Snapshot `json:"snapshots"`
	// SnapshotFault says why some are left out of Snapshots.
	SnapshotFault error `json:"-"`
	// Args is the command that it was started for, if it is kept or this handle started it.
	Args []string `json:"-"`
	// FoldersOnly says that its snapshots hold neither memory nor disk.
	FoldersOnly bool `json:"-"`
}

// A State is what a sandbox is doing.
type State string

// The states.
const (
	Running State = "running"
	// Busy is on the way between two others.
	Busy State = "busy"
	// Stopped has its disk, and Saved its memory too.
	Stopped State = "stopped"
	Saved   State = "saved"
	// Gone has ended for good, and its host may still have results to fetch.
	Gone State = "gone"
)
