package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// A Tenant is the holder of a key. To it, another's sandboxes and snapshots do not exist.
type Tenant struct {
	Name    string
	service *Service
}

// Create starts a sandbox for s.Timeout. s.Template names an image, a snapshot or a built template. Any TrafficToken
// asks for one to be made. With a Request's Key, it returns the sandbox that the same request made, if that is still there.
func (t Tenant) Create(ctx context.Context, s Sandbox) (Sandbox, error) {
	s.Template, s.Snapshot, s.Request = cmp.Or(s.Template, DefaultTemplate), "", t.requestFor(s)
	for missing := ""; ; {
		from, err := t.Origin(ctx, s.Template)
		if err != nil {
			return Sandbox{}, err
		}
		made, err := t.CreateFrom(ctx, from, s)
		if KindOf(err) != NotFound || from.ID == missing { // or else a new build may have taken its place just now
			return made, err
		}
		missing = from.ID
	}
}

// Fork starts count copies of a running sandbox, one after another, each with
// tokens and a timeout of its own. It stops at the first that fails.
func (t Tenant) Fork(ctx context.Context, id string, timeout time.Duration, count int) (forks []Sandbox, err error) {
	s, err := t.running(ctx, id)
	for s.Timeout, s.Request = timeout, (Request{}); err == nil && len(forks) < count; {
		var fork Sandbox
		if fork, err = t.start(ctx, s, id, func(ctx context.Context, s Sandbox) (Sandbox, error) { return t.service.Backend.Fork(ctx, id, s) }); err == nil {
			forks = append(forks, fork)
		}
	}
	return forks, err
}

// start has create make s, with the memory of like unless that is empty.
func (t Tenant) start(ctx context.Context, s Sandbox, like string, create func(context.Context, Sandbox) (Sandbox, error)) (_ Sandbox, err error) {
	if s.Deadline, err = t.service.deadline(s.Timeout); err != nil {
		return Sandbox{}, err
	}
	if err := cmp.Or(checkTable("metadata", s.Metadata), checkTable("notes", s.Notes), CheckEnv(s.Env), checkNetwork(&s.Network)); err != nil {
		return Sandbox{}, err
	}
	s.ID, s.Owner, s.Salt = "", t.Name, rand.Text()
	s.Token, s.TrafficToken = t.service.Backend.Vault().tokens(s.Salt, s.TrafficToken != "")
	release, err := t.reserve(ctx, Reservation{Running: NewID(), Salt: s.Salt, Like: like, Request: s.Request}) // the backend chooses the real ID
	if err != nil {
		return orEarlier(err)
	}
	defer release()
	return create(ctx, s)
}

// Get returns one of the tenant's sandboxes.
func (t Tenant) Get(ctx context.Context, id string) (Sandbox, error) {
	s, err := t.service.Find(ctx, id)
	if err == nil && s.Owner != t.Name {
		return Sandbox{}, NoSandbox(id)
	}
	return s, err
}

func (t Tenant) running(ctx context.Context, id string) (Sandbox, error) {
	s, err := t.Get(ctx, id)
	if err == nil && s.State != Running {
		return Sandbox{}, IsPaused(id)
	}
	return s, err
}

// List returns the tenant's sandboxes, newest first.
func (t Tenant) List(ctx context.Context) ([]Sandbox, error) {
	all, err := t.service.Backend.List(ctx)
	all = slices.DeleteFunc(all, func(s Sandbox) bool { return s.Owner != t.Name || s.Build != "" })
	slices.SortFunc(all, func(a, b Sandbox) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID)) })
	return all, err
}

// Update changes a sandbox.
func (t Tenant) Update(ctx context.Context, id string, c Change) (Sandbox, error) {
	s, err := t.Get(ctx, id)
	if err == nil && !c.Deadline.IsZero() {
		_, err = t.service.deadline(max(0, time.Until(c.Deadline)))
	}
	if err := cmp.Or(err, checkNetwork(c.Network), checkTable("notes", c.Apply(s).Notes)); err != nil {
		return Sandbox{}, err
	}
	return t.service.Backend.Update(ctx, id, c)
}

// Kill removes a sandbox, running or paused.
func (t Tenant) Kill(ctx context.Context, id string) error {
	if _, err := t.Get(ctx, id); err != nil {
		return err
	}
	s, err := t.service.Backend.Open(ctx, id)
	if err != nil {
		return err
	}
	return s.Remove(ctx, true)
}

// Pause keeps a sandbox's disk, and its processes too if memory is set.
func (t Tenant) Pause(ctx context.Context, id string, memory bool) error {
	if _, err := t.running(ctx, id); err != nil {
		return err
	}
	release, err := t.reserve(ctx, Reservation{Stored: id, StillRunning: id})
	if err != nil {
		return err
	}
	defer release()
	return Halt(ctx, t.service.Backend, id, sandbox.Stop{Save: memory})
}

// Connect has a sandbox run for at least timeout, and reports whether it had to
// resume it, which is afresh from its disk unless memory is set.
func (t Tenant) Connect(ctx context.Context, id string, timeout time.Duration, memory bool) (s Sandbox, resumed bool, err error) {
	deadline, err := t.service.deadline(timeout)
	if err == nil {
		s, err = t.Get(ctx, id)
	}
	if err != nil {
		return Sandbox{}, false, err
	}
	extend := func() (Sandbox, error) {
		return t.service.Backend.Update(ctx, id, Change{Deadline: deadline, OnlyLater: true})
	}
	if s.State == Running {
		if s, err = extend(); err != nil || s.State == Running { // its deadline may have paused it since
			return s, false, err
		}
	}
	room := Reservation{Running: id, StillStored: id}
	if memory {
		room.Like = id
	}
	release, err := t.reserve(ctx, room)
	if err != nil {
		return Sandbox{}, false, err
	}
	defer release()
	if s, err = t.service.Backend.Resume(ctx, id, deadline, memory); KindOf(err) == Conflict { // another request was quicker
		s, err = extend()
		return s, false, err
	}
	return s, err == nil, err
}

// Metrics returns a sandbox's recent samples, oldest first.
func (t Tenant) Metrics(ctx context.Context, id string) ([]Sample, error) {
	if _, err := t.Get(ctx, id); err != nil {
		return nil, err
	}
	return t.service.Backend.Metrics(ctx, id)
}

// Snapshot stores a sandbox as it is now. The name may be empty.
func (t Tenant) Snapshot(ctx context.Context, id, name string) (Snapshot, error) {
	return t.snapshot(ctx, id, name, false)
}

// SnapshotDisk is Snapshot without the memory, of a sandbox that runs.
func (t Tenant) SnapshotDisk(ctx context.Context, id, name string) (Snapshot, error) {
	if _, err := t.running(ctx, id); err != nil {
		return Snapshot{}, err
	}
	s, err := t.service.Backend.Open(ctx, id)
	if err == nil {
		_, err = sandbox.Run(ctx, s, sandbox.Command{Exec: wire.Exec{Args: []string{"sync"}, Dir: "/", Chore: true}})
	}
	if err != nil {
		return Snapshot{}, err
	}
	return t.snapshot(ctx, id, name, true)
}

func (t Tenant) snapshot(ctx context.Context, id, name string, diskOnly bool) (Snapshot, error) {
	s, err := t.Get(ctx, id)
	if err != nil {
		return Snapshot{}, err
	}
	if len(name) > 128 || name == DefaultTemplate || IsID(name) {
		return Snapshot{}, Invalid.Errorf("%.64q cannot name a snapshot: a name has at most 128 bytes, and is neither %q nor an ID", name, DefaultTemplate)
	}
	taken := Snapshot{ID: NewID(), Owner: t.Name, Name: name, Taken: time.Now(), Sandbox: id, Template: s.Template, Env: s.Env, Built: s.Built, DiskOnly: diskOnly}
	room := Reservation{Stored: taken.ID, Like: id}
	if s.State == Running {
		room.StillRunning = id
	}
	release, err := t.reserve(ctx, room)
	if err != nil {
		return Snapshot{}, err
	}
	defer release()
	return taken, t.service.Backend.Snapshot(ctx, taken)
}

// Snapshots returns the tenant's snapshots, newest first.
func (t Tenant) Snapshots(ctx context.Context) ([]Snapshot, error) {
	all, err := t.service.Backend.Snapshots(ctx)
	all = slices.DeleteFunc(all, func(s Snapshot) bool { return s.Owner != t.Name || s.Use != "" })
	slices.SortFunc(all, func(a, b Snapshot) int { return cmp.Or(b.Taken.Compare(a.Taken), cmp.Compare(b.ID, a.ID)) })
	return all, err
}

// FindSnapshot returns the tenant's snapshot with this ID, or its latest of this name.
func (t Tenant) FindSnapshot(ctx context.Context, name string) (Snapshot, error) {
	all, err := t.Snapshots(ctx)
	if i := slices.IndexFunc(all, func(s Snapshot) bool { return name != "" && (s.ID == name || s.Name == name) }); i >= 0 {
		return all[i], nil
	}
	return Snapshot{}, cmp.Or(err, NoSnapshot(name))
}

// RemoveSnapshot removes what FindSnapshot would return.
func (t Tenant) RemoveSnapshot(ctx context.Context, name string) error {
	found, err := t.FindSnapshot(ctx, name)
	if err != nil {
		return err
	}
	return t.service.Backend.RemoveSnapshot(ctx, found.ID)
}
