// Package sandbox says what a sandbox is, wherever it runs. A Host starts and
// finds them: this computer (package local), a server over ssh (package remote),
// or pods (package kube). What not every one can do is an optional interface.
package sandbox

import (
	"context"
	"fmt"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A Host is where sandboxes run.
type Host interface {
	// Start returns when the new sandbox can run commands, and reports mistakes before any slow
	// work. ctx bounds only the start. Unless it is detached, the sandbox may end with this process.
	Start(ctx context.Context, r Request) (Sandbox, error)
	// Open returns the sandbox of that name, whoever started it. It may have stopped, or be Gone.
	Open(ctx context.Context, name string) (Sandbox, error)
	// List goes on past the sandboxes that cannot be read, and returns their errors too.
	List(ctx context.Context) ([]Info, error)
	// Close ends any connection to the host, and with it the sandboxes that were started and not detached.
	Close() error
}

// A Recorder is a Host whose sandboxes have receipts. Those are on this computer, wherever the sandboxes are.
type Recorder interface {
	Host
	// Receipt returns the one that id names, or if that is empty, the latest of the folder dir.
	Receipt(id, dir string) (*receipt.Receipt, error)
	// Fetch brings r up to date, with the changes to paths, or all if that is nil. It writes none of the user's files.
	Fetch(ctx context.Context, r *receipt.Receipt, paths *receipt.Selection) error
	// Rewind changes r's files and conversation, and its machine too if the Outcome has an Undo. It leaves the Notice unsaid.
	Rewind(ctx context.Context, r *receipt.Receipt, w Rewind) (Outcome, error)
	// Ended says how the last sandbox of a name that Open has not found ended, and gives its receipt's ID if that is here.
	Ended(ctx context.Context, name string) (ending Ending, id string, ok bool)
	// Events gives each of r's events, and if follow is set goes on until its sandbox stops.
	Events(ctx context.Context, r *receipt.Receipt, follow bool, each func(receipt.Entry)) error
	// Log does the same with what the sandbox's command printed.
	Log(ctx context.Context, r *receipt.Receipt, follow bool, show func(wire.Kind, []byte) error) error
}

// A Native is a Host on the computer that the user is at.
type Native interface {
	Host
	// Anticipate says that a Start is about to come, which is then quicker.
	Anticipate()
	// IsImported reports whether the settings' image is an imported disk, which has only a serial console.
	IsImported(s settings.Settings) bool
	// IsUnsupervised reports whether their wall can only RunUnsupervised, which
	// runs one command on this process's streams and returns its exit status.
	IsUnsupervised(s settings.Settings) bool
	RunUnsupervised(ctx context.Context, r Request) (int, error)
}

// A User is whom a Host works for.
type User struct {
	Dirs dirs.Dirs
	// Notices, unless nil, gets the remarks that are no errors. They may quote a guest or a server.
	Notices func(text string)
	// Signals, unless nil, returns a context that ends when the user interrupts.
	Signals func(context.Context) (context.Context, func())
}

// Say makes a remark, unless it is empty.
func (u User) Say(text string) {
	if u.Notices != nil && text != "" {
		u.Notices(text)
	}
}

// SayPorts tells where a sandbox's ports are.
func (u User) SayPorts(ports []gateway.Publish) {
	for _, p := range ports {
		u.Say(fmt.Sprintf("port %d is at localhost:%d", p.Guest, p.Host))
	}
}

// Interruptible is for slow work that has something to clear away. No question is asked until stop is called.
func (u User) Interruptible(ctx context.Context) (_ context.Context, stop func()) {
	if u.Signals == nil {
		return context.WithCancel(ctx)
	}
	return u.Signals(ctx)
}
