package jetable

import (
	"cmp"
	"context"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
)

// A Snapshot is a sandbox's memory, disk and shared folders at one instant.
type Snapshot struct {
	Tag   string
	Taken time.Time
	// Memory is false if the sandbox was shut down, or is on a server and is no virtual machine.
	Memory bool
}

// Snapshot takes one, which lasts as long as the sandbox does.
func (s *Sandbox) Snapshot(ctx context.Context, tag string) error {
	inner, err := sandbox.As[sandbox.Snapshotter](s.inner, "take snapshots of")
	if err != nil {
		return err
	}
	return inner.Snapshot(ctx, tag)
}

// Snapshots returns them, oldest first.
func (s *Sandbox) Snapshots(ctx context.Context) (all []Snapshot, err error) {
	info, err := s.inner.Inspect(ctx)
	for _, snapshot := range info.Snapshots {
		all = append(all, Snapshot(snapshot))
	}
	return all, cmp.Or(err, info.SnapshotFault)
}

// RemoveSnapshot removes one.
func (s *Sandbox) RemoveSnapshot(ctx context.Context, tag string) error {
	inner, err := sandbox.As[sandbox.Snapshotter](s.inner, "take snapshots of")
	if err != nil {
		return err
	}
	return inner.RemoveSnapshot(ctx, tag)
}

// Restore takes the sandbox and its shared folders back to a snapshot. It returns what
// that did to the folders, and the tag of a snapshot of the state before.
func (s *Sandbox) Restore(ctx context.Context, tag string) (files Result, undo string, err error) {
	inner, err := sandbox.As[sandbox.Snapshotter](s.inner, "restore")
	if err != nil {
		return files, "", err
	}
	outcome, err := inner.Restore(ctx, tag)
	files, err = resultOf(outcome.Files, err)
	return files, outcome.Undo, err
}

// Fork starts a copy of the sandbox, with its processes. The copy is detached and kept, has
// its own receipt, and holds its writes until they are applied.
func (s *Sandbox) Fork(ctx context.Context, name string) (*Sandbox, error) {
	inner, err := sandbox.As[sandbox.Forker](s.inner, "fork")
	if err != nil {
		return nil, err
	}
	fork := newSandbox(s.dirs, s.server)
	if fork.inner, err = inner.Fork(ctx, name); err != nil {
		return nil, err
	}
	return fork, nil
}
