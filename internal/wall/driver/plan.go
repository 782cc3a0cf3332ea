package driver

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A Request asks for the wall that its settings name.
type Request struct {
	Settings settings.Settings
	Dirs     dirs.Dirs
	// Shared are the shared folders, each as it was given and with its links resolved.
	Shared []string
	// Image is what the sandbox is a copy of.
	Image image.Image
	// NoTemplate has the guest's disk lie straight on the image.
	NoTemplate bool
}

// Plan returns the part of the request's plan that is the same behind every wall.
func (r Request) Plan() Plan {
	s := r.Settings
	return Plan{Kind: s.Isolation, Dirs: r.Dirs, Shape: Shape{Image: r.Image, CPUs: s.CPUs, Memory: int64(s.Memory), Disk: int64(s.Disk)}}
}

// A Shape is the machine that the user asked for.
type Shape struct {
	Image  image.Image `json:"image"`
	CPUs   int         `json:"cpus"`
	Memory int64       `json:"memory"`
	Disk   int64       `json:"disk"`
}

// A Plan is all that a start needs. It goes to the supervisor as JSON, and a kept sandbox stores it so.
type Plan struct {
	Kind settings.Wall `json:"kind,omitempty"`
	Shape
	Dirs dirs.Dirs `json:"dirs"`
	// UID and GID are those that commands run with.
	UID int `json:"uid"`
	GID int `json:"gid"`
	// AwaitsShare says that the guest waits for the share, even if that has no folder.
	AwaitsShare bool `json:"awaits_share,omitempty"`
	// OftenCopied asks a Saver to be quick to copy, even if that slows its start.
	OftenCopied bool `json:"-"`
	// Own is the driver's: see With and Read.
	Own json.RawMessage `json:"own,omitempty"`

	// Env and Files are for the guest's set-up, before any others.
	Env   []string    `json:"-"`
	Files []wire.File `json:"-"`
}

// Wall names the plan's wall. A stored plan that names none is a virtual machine's.
func (p Plan) Wall() settings.Wall { return cmp.Or(p.Kind, settings.VM) }

// With returns the plan with what only its driver understands.
func With[T any](p Plan, own T) (_ Plan, err error) {
	p.Own, err = json.Marshal(own)
	return p, err
}

// Read returns what With was given.
func Read[T any](p Plan) (own T, err error) {
	if err := json.Unmarshal(p.Own, &own); err != nil {
		return own, fmt.Errorf("cannot read the plan of the %s wall: %w", p.Wall(), err)
	}
	return own, nil
}
