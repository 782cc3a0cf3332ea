package kube

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/jetable/jetable/internal/serve/service"
)

const (
	sweepEvery = 5 * time.Second
	// skew allows for the clocks of the servers, the API and the volume.
	skew = 30 * time.Second
)

// tend sweeps until ctx ends. Every server does, and none depends on another.
func (b *Backend) tend(ctx context.Context) {
	for {
		round, cancel := context.WithTimeout(ctx, time.Minute)
		err := b.sweep(round)
		if cancel(); err != nil && ctx.Err() == nil {
			b.config.Log.Error("cannot tend the namespace", "error", err)
		}
		if sleep(ctx, sweepEvery) != nil {
			return
		}
	}
}

// sweep removes what has ended and what a server left when it died, offloads paused sandboxes, and makes spare pods.
func (b *Backend) sweep(ctx context.Context) error {
	// What was made before this has its record by now, or never will.
	abandoned := time.Now().Add(-b.config.StartTimeout - skew)
	files := b.volume.olderThan(abandoned)
	records, pods, err := b.survey(ctx)
	if err != nil {
		return err
	}
	for _, p := range orphans(pods, records, abandoned) {
		b.config.Log.Info("removing a pod that has no sandbox", "pod", p.Name, "phase", p.Status.Phase)
		err = errors.Join(err, b.removeUnchanged(ctx, p))
	}
	for _, r := range records {
		if r.Pod != nil && r.Sandbox.State == service.Paused && time.Now().After(r.Busy) {
			b.tendPaused(ctx, r)
		}
	}
	return errors.Join(err, b.removeFiles(ctx, files, records), b.topUp(ctx, pods))
}

// orphans returns the pods that have ended, and those that were given a sandbox before abandoned and that no record names.
func orphans(pods []corev1.Pod, records []record, abandoned time.Time) (found []corev1.Pod) {
	named := map[string]bool{}
	for _, r := range records {
		if r.Pod != nil {
			named[r.Pod.Name] = true
		}
	}
	for _, p := range pods {
		since := p.CreationTimestamp.Time
		if taken, err := time.Parse(time.RFC3339, p.Annotations[takenAnnotation]); err == nil {
			since = taken
		} else if p.Labels[roleLabel] == roleSpare {
			since = since.Add(spareLife)
		}
		if p.DeletionTimestamp == nil && !named[p.Name] && (ended(&p) || since.Before(abandoned)) {
			found = append(found, p)
		}
	}
	return found
}

// tendPaused moves a sandbox to the volume, or else tells its pod to go on keeping it.
func (b *Backend) tendPaused(ctx context.Context, r record) {
	if _, already := b.moving.LoadOrStore(r.Sandbox.ID, true); already {
		return
	}
	b.work.Go(func() {
		defer b.moving.Delete(r.Sandbox.ID)
		ctx, cancel := b.toTheEnd(ctx)
		defer cancel()
		if b.volume != "" {
			b.offload(ctx, r.Sandbox.ID)
		} else {
			_, _ = b.statusOf(ctx, r)
		}
	})
}

func (b *Backend) removeFiles(ctx context.Context, files []string, sandboxes []record) error {
	if len(files) == 0 {
		return nil
	}
	snapshots, err := b.loadAll(ctx, roleSnapshot)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, r := range slices.Concat(sandboxes, snapshots) {
		named[r.Archive] = true
	}
	for _, name := range files {
		if !named[name] {
			err = errors.Join(err, b.volume.remove(name))
		}
	}
	return err
}
