// Package driver says what a wall must do, and what it may. Each wall implements it, and package wall lists them.
package driver

import (
	"context"
	"errors"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// A Driver makes one kind of wall. It is given no folder and no network: the guest has only its streams.
type Driver interface {
	// Check returns the program that makes the wall, or an error with the remedy. It needs no image and starts nothing.
	Check(r Request) (program string, err error)
	// Plan makes what a start needs and is missing. That may be slow.
	Plan(ctx context.Context, r Request) (Plan, error)
	// Start is called in the supervisor. The guest's own files go in dir, which exists.
	Start(ctx context.Context, plan Plan, dir string) (*Running, error)
}

// A Trier is a driver that can show, quickly and with no image, that its wall works here.
type Trier interface {
	// Try starts a guest, sets it up and ends it.
	Try(ctx context.Context, r Request) error
}

// A Persister is a driver whose guests can start again from their folders alone. Its processes are Savers.
type Persister interface {
	// Keep is Start for such a guest.
	Keep(ctx context.Context, plan Plan, dir string) (*Running, error)
	// Open starts the guest that is in dir: from its memory if that was saved, or else from its disk. See ErrUnloadable.
	Open(ctx context.Context, plan Plan, dir string) (*Running, error)
	// Copy copies the folder of a guest that is not running.
	Copy(plan Plan, from, to string) error
	// HasMemory reports whether dir holds memory that this driver saved.
	HasMemory(dir string) bool
	// SameMemory reports whether two folders hold the same.
	SameMemory(a, b string) bool
	// ForgetMemory has the guest in dir start from its disk.
	ForgetMemory(dir string) error
}

// ErrUnloadable means that saved memory does not work here and now. It and the disk are as they were.
var ErrUnloadable = errors.New("the saved memory does not load")

// A Collector is a driver that keeps templates, so that its guests start quickly.
type Collector interface {
	// Collect removes those that drop chooses, by their image's ID and last use. It returns the bytes that they held.
	Collect(d dirs.Dirs, dryRun bool, drop func(imageID string, used time.Time) bool) (freed int64)
}

// A Runner is a driver that cannot start the guest program. It runs one command, with no supervisor.
type Runner interface {
	// Run runs it on this process's streams, and returns its exit status.
	Run(ctx context.Context, plan Plan, c Command) (status int, err error)
}

// A Command is a Runner's, with what a guest would have been given for it.
type Command struct {
	Gateway gateway.Config
	Folders []share.Folder // the project first
	Files   []wire.File
	Env     []string
	Args    []string
	// Subfolder is where in the project it starts.
	Subfolder string
}
