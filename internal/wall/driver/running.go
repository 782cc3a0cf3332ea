package driver

import (
	"context"
	"net"

	"github.com/jetable/jetable/internal/host/load"
	"github.com/jetable/jetable/internal/wire"
)

// Console is the one command of an imported disk, which has no guest program.
const Console = "serial-console"

// Running is a guest that waits for wire.Setup. All that comes over its three streams is hostile.
type Running struct {
	Process
	Guest          *wire.Client
	Share, Network *net.UnixConn
	// Resumed says that the guest has its processes from an earlier start.
	Resumed bool
	// Notice is for the user.
	Notice string
	// Outlive asks that the supervisor not exit before Done.
	Outlive bool
}

// A Process holds a guest.
type Process interface {
	Pid() int
	// Done is closed when the guest has ended.
	Done() <-chan struct{}
	// Kill ends the guest at once, and closes its streams.
	Kill()
	// Fail kills the guest, and returns err with what might explain it.
	Fail(err error) error
}

// A Saver is a process that can save and fork its guest, processes included.
type Saver interface {
	// Freeze stops the guest until thaw.
	Freeze(ctx context.Context) (thaw func() error, err error)
	// CopyTo makes a folder that Persister.Open starts as the guest is when frozen calls take.
	// It calls frozen once at most, and does what it can before and after, while the guest runs.
	CopyTo(ctx context.Context, dir string, frozen func(take func() error) error) error
	// Hibernate makes a frozen guest's own folder start so. The guest must then be killed.
	Hibernate(ctx context.Context) error
}

// A Committer is a process whose disk can become an image.
type Committer interface {
	// Commit ends the guest, and returns the qcow2 overlays that its disk has above the image.
	Commit() (overlays []string, err error)
}

// A Watcher is a process that is the whole guest, so that the host can see what that is doing.
type Watcher interface {
	// Watch returns a function that says what the guest has done since the last call.
	Watch() func() load.State
}

// An Explainer is a process that knows why its guest has ended.
type Explainer interface {
	// PoweredOff reports, after Done, whether the guest shut itself down.
	PoweredOff() bool
	// Fault is empty, unless the wall itself had to end the guest.
	Fault() string
}
