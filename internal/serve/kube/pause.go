package kube

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
)

// Stop has the pod stop its machine. With a volume the sandbox then moves there,
// and the pod ends. Without one, or until the move succeeds, it stays in its pod.
func (h *handle) Stop(ctx context.Context, how sandbox.Stop) (sandbox.Ending, error) {
	b := h.backend
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	err := b.move(ctx, h.id, func(r *record) error {
		if r.Pod == nil {
			return service.IsPaused(h.id)
		}
		status, err := b.client(*r).Pause(ctx, how)
		if err != nil {
			return podError(h.id, err)
		}
		r.set(status)
		r.ShutDown = !how.Save
		return b.store(ctx, *r)
	})
	if errors.Is(err, sandbox.ErrNotRunning) {
		return service.AlreadyPaused, nil
	} else if err != nil {
		return sandbox.Ending{}, err
	}
	if b.volume != "" {
		b.offload(ctx, h.id)
	}
	return sandbox.Ending{Code: how.Code, Reason: how.Reason}, nil
}

// move has do change a sandbox's state or place, while no other server does. ctx has a deadline, and is not cancelled before it.
func (b *Backend) move(ctx context.Context, id string, do func(*record) error) error {
	until, _ := ctx.Deadline()
	r, err := b.changeIdle(ctx, id, func(r *record) error {
		r.Busy = until
		return nil
	})
	if err != nil {
		return err
	}
	if err = do(&r); err != nil {
		_, _ = b.change(ctx, id, func(r *record) error {
			if r.Busy.Equal(until) {
				r.Busy = time.Time{}
			}
			return nil
		})
	}
	return err
}

// store ends a move.
func (b *Backend) store(ctx context.Context, r record) error {
	_, err := b.change(ctx, r.Sandbox.ID, func(stored *record) error {
		r.meta, r.Busy = stored.meta, time.Time{}
		*stored = r
		return nil
	})
	return err
}

// offload moves a paused sandbox from its pod to the volume. If it fails, the next sweep tries again.
func (b *Backend) offload(ctx context.Context, id string) {
	err := b.move(ctx, id, func(r *record) (err error) {
		was := r.Pod
		if was == nil || r.Sandbox.State != service.Paused {
			return b.store(ctx, *r)
		}
		if r.Archive, err = b.volume.write(b.exporter(ctx, *r)); err != nil {
			return err
		}
		r.Pod = nil
		if err := b.store(ctx, *r); err != nil { // which may have been stored all the same, so the file is left to a sweep
			return err
		}
		return b.pods.remove(ctx, was.Name, "")
	})
	if err != nil && service.KindOf(err) != service.NotFound {
		b.config.Log.Error("cannot move a paused sandbox to the volume; it stays in its pod", "sandbox", id, "error", err)
	}
}

// Resume starts a paused sandbox: in its pod if it is still there, or else in a new one.
func (b *Backend) Resume(ctx context.Context, id string, deadline time.Time, memory bool) (s service.Sandbox, err error) {
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	err = b.move(ctx, id, func(r *record) error {
		defer func() { s = r.Sandbox }()
		if r.Pod != nil {
			status, err := b.client(*r).Resume(ctx, deadline, memory)
			if err != nil {
				return lostIfGone(id, err)
			}
			r.set(status)
			return b.store(ctx, *r)
		}
		archive := r.Archive
		r.Sandbox.Deadline = deadline
		from := origin{image: r.Image, archive: b.volume.reader(archive), afresh: !memory}
		var unsure error
		err := b.start(ctx, r, from, func() (err error) {
			if err = b.store(ctx, *r); err == nil {
				return nil
			}
			// It may be stored all the same, and then only the pod has the sandbox. If that cannot be
			// told, the pod and the file both stay, and a sweep removes the one that the record does not name.
			stored, asking := b.wasStored(ctx, *r)
			if !stored && asking == nil {
				return err
			}
			unsure = asking
			return nil
		})
		if err = cmp.Or(err, unsure); err != nil {
			return err
		}
		_ = b.volume.remove(archive) // or else a sweep does
		return nil
	})
	return s, err
}

// wasStored reports whether a sandbox's record names r's pod. It writes the record, so that a late store fails.
func (b *Backend) wasStored(ctx context.Context, r record) (bool, error) {
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	now, err := b.change(ctx, r.Sandbox.ID, func(now *record) error {
		if now.Busy.Equal(r.Busy) {
			now.Busy = time.Time{}
		}
		return nil
	})
	if service.KindOf(err) == service.NotFound {
		return false, nil
	}
	return err == nil && now.Pod != nil && now.Pod.UID == r.Pod.UID, err
}

// exporter returns what writes r's archive, from wherever it is.
func (b *Backend) exporter(ctx context.Context, r record) func(io.Writer) error {
	if r.Pod == nil {
		return b.volume.reader(r.Archive)
	}
	return func(w io.Writer) error {
		return lostIfGone(r.Sandbox.ID, b.client(r).Export(ctx, &limited{w, room(r.Sandbox)}))
	}
}

// limited keeps a pod from sending more than its own disk holds.
type limited struct {
	w    io.Writer
	left int64
}

func (l *limited) Write(data []byte) (int, error) {
	if l.left -= int64(len(data)); l.left < 0 {
		return 0, errors.New("it is larger than the sandbox's disk and memory")
	}
	return l.w.Write(data)
}

// Snapshot stores a sandbox on the volume.
func (b *Backend) Snapshot(ctx context.Context, s service.Snapshot) error {
	if b.volume == "" {
		return errNoVolume()
	}
	ctx, cancel := context.WithTimeout(ctx, b.config.StartTimeout)
	defer cancel()
	from, err := b.load(ctx, roleSandbox, s.Sandbox)
	if err != nil {
		return err
	}
	sizes := service.Sandbox{CPUs: from.Sandbox.CPUs, Memory: from.Sandbox.Memory, Disk: from.Sandbox.Disk}
	r := record{Snapshot: &s, Sandbox: sizes, Image: from.Image}
	if r.Archive, err = b.volume.write(b.exporter(ctx, from)); err != nil {
		return err
	}
	return b.add(ctx, r)
}

// Snapshots returns all snapshots.
func (b *Backend) Snapshots(ctx context.Context) ([]service.Snapshot, error) {
	records, err := b.loadAll(ctx, roleSnapshot)
	var all []service.Snapshot
	for _, r := range records {
		if r.Snapshot != nil {
			all = append(all, *r.Snapshot)
		}
	}
	return all, err
}

// RemoveSnapshot leaves the sandboxes that were made from it as they are.
func (b *Backend) RemoveSnapshot(ctx context.Context, id string) error {
	r, err := b.load(ctx, roleSnapshot, id)
	if err != nil {
		return err
	}
	return b.discard(ctx, r)
}
