package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/gateway"
)

// Built is what a template's build has settled for the sandboxes and the snapshots that come of it.
type Built struct {
	TemplateID string `json:"template_id,omitempty"`
	// User and Dir are those of a command that names none.
	User string `json:"user,omitempty"`
	Dir  string `json:"dir,omitempty"`
	// Interpreter says that it has the code interpreter.
	Interpreter bool `json:"interpreter,omitempty"`
}

// A Purpose is what the server keeps a snapshot for. One that a client asked for has none.
type Purpose string

// The purposes. The Env of these is that of a build, which sandboxes do not get.
const (
	// AsTemplate has its build's ID.
	AsTemplate Purpose = "template"
	// AsStep is a cached step of a build, and its Name is its key.
	AsStep Purpose = "step"
)

// Templates finds those that were built.
type Templates interface {
	// Find returns the snapshot that a name stands for to a tenant, or else NotFound.
	Find(ctx context.Context, t Tenant, name string) (Snapshot, error)
	// Space is the disk that a tenant's uploads and builds' records take.
	Space(tenant string) int64
}

// Own is the tenant that has the server's own templates. No key can have this name.
const Own = "_jetable"

// A Shelver is a Backend that can have templates built. Those are snapshots, and all else that a builder needs is here.
type Shelver interface {
	// Shelf is Unsupported where there can be no snapshots.
	Shelf() (Shelf, error)
}

// A Shelf is what a backend gives the builder of templates.
type Shelf struct {
	// Dir is a folder that only servers see. With Shared, other servers use it at the same time.
	Dir    string
	Shared bool
	// Reserve is how much of its disk uploads must leave free.
	Reserve int64
	// Version changes when a sandbox of an image would.
	Version func(template string) string
	// Policy returns the server's network policy.
	Policy func() (gateway.Policy, error)
}

// As returns a tenant without its key, for work that outlasts a request.
func (s *Service) As(name string) Tenant { return Tenant{Name: name, service: s} }

// Origin returns the snapshot or the built template that a name stands for: of both, the later. An image has none, and gives the zero one.
func (t Tenant) Origin(ctx context.Context, name string) (Snapshot, error) {
	if name == DefaultTemplate {
		return Snapshot{}, nil
	}
	taken, err := t.FindSnapshot(ctx, name)
	if err != nil && KindOf(err) != NotFound {
		return Snapshot{}, err
	}
	if t.service.Templates == nil {
		return taken, nil
	}
	built, err := t.service.Templates.Find(ctx, t, name)
	if KindOf(err) == NotFound || err == nil && taken.Taken.After(built.Taken) {
		return taken, nil
	}
	return built, err
}

// CreateFrom is Create from a snapshot that the tenant may use, or for the zero one from an image.
func (t Tenant) CreateFrom(ctx context.Context, from Snapshot, s Sandbox) (Sandbox, error) {
	if s.Snapshot, s.Built = from.ID, from.Built; from.ID != "" {
		s.Template = from.Template
	} else if !t.MayUse(s.Template) {
		return Sandbox{}, NoTemplate(s.Template)
	}
	if from.Use == "" { // it is the client's snapshot that it is made of
		s.Built.TemplateID = ""
	}
	if from.Use == "" && len(from.Env) > 0 {
		env := maps.Clone(from.Env)
		maps.Copy(env, s.Env)
		s.Env = env
	}
	return t.start(ctx, s, s.Snapshot, t.service.Backend.Create)
}

// Keep stores one of the tenant's running sandboxes for a build, within its quotas. s has its ID and its Use.
func (t Tenant) Keep(ctx context.Context, s Snapshot) error {
	if err := CheckEnv(s.Env); err != nil {
		return err
	}
	s.Owner, s.Taken = t.Name, time.Now()
	release, err := t.reserve(ctx, Reservation{Stored: s.ID, StillRunning: s.Sandbox, Like: s.Sandbox, Spare: s.Use == AsStep})
	if err != nil {
		return err
	}
	defer release()
	return t.service.Backend.Snapshot(ctx, s)
}

// Fits refuses bytes that the tenant's disk has no room for. The caller sees to it that Templates counts them before it asks again.
func (t Tenant) Fits(ctx context.Context, bytes int64) error {
	release, err := t.reserve(ctx, Reservation{Bytes: bytes})
	if err == nil {
		release()
	}
	return err
}

// errFull is the cause of a refusal that cached steps may be to blame for.
var errFull = errors.New("the tenant's store is full")

func full(format string, args ...any) error {
	return &Error{Kind: OverQuota, Message: fmt.Sprintf(format, args...), cause: errFull}
}

// dropStep removes the tenant's latest cached step, from which no other goes on. It reports whether there was one.
func (t Tenant) dropStep(ctx context.Context, except string) bool {
	all, _ := t.service.Backend.Snapshots(ctx) // without them, the refusal stands
	all = slices.DeleteFunc(all, func(s Snapshot) bool { return s.Owner != t.Name || s.Use != AsStep || s.ID == except })
	if len(all) == 0 {
		return false
	}
	err := t.service.Backend.RemoveSnapshot(ctx, slices.MaxFunc(all, func(a, b Snapshot) int { return a.Taken.Compare(b.Taken) }).ID)
	return err == nil || KindOf(err) == NotFound
}
