package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
)

// A pod ends or pauses its sandbox at the deadline, and can be lost, all without
// a word to any server. So whoever reads a record brings it up to date.

func (r record) isOverdue() bool {
	return r.Pod != nil && r.Sandbox.State == service.Running && time.Now().After(r.Sandbox.Deadline)
}

// isOver judges an overdue sandbox by its pod's answer, which is err if it gave none. One that
// was to pause is kept until Kubernetes says that its pod has ended: a network plugin that has yet
// to admit a new server refuses its connections, just as a pod that has ended does.
func (r record) isOver(err error, patience time.Duration) bool {
	if r.Sandbox.Expiry != service.Kill || err == nil {
		return false
	}
	return service.KindOf(err) == service.NotFound || time.Since(r.Sandbox.Deadline) > patience
}

func (r record) isIn(p *corev1.Pod) bool { return p != nil && p.UID == r.Pod.UID && !ended(p) }

// settled returns a sandbox's record, up to date.
func (b *Backend) settled(ctx context.Context, id string) (record, error) {
	for {
		r, err := b.load(ctx, roleSandbox, id)
		if err != nil || r.Pod == nil {
			return r, err
		}
		p, err := b.pods.get(ctx, r.Pod.Name)
		if err != nil && !apierrors.IsNotFound(err) {
			return record{}, err
		}
		lost := !r.isIn(p)
		if !lost && r.isOverdue() {
			status, err := b.statusOf(ctx, r)
			if lost = r.isOver(err, b.config.StartTimeout+skew); err == nil && (status.State != service.Running || !status.Deadline.Equal(r.Sandbox.Deadline)) {
				return b.change(ctx, id, func(now *record) error {
					if now.meta.ResourceVersion == r.meta.ResourceVersion {
						now.set(status)
					}
					return nil
				})
			}
		}
		if !lost {
			return r, nil
		}
		// It is a conflict if the sandbox has just left its pod for the volume.
		if err := b.discard(ctx, r); err == nil {
			b.config.Log.Info("sandbox ended with its pod", "sandbox", id, "pod", r.Pod.Name, "timed_out", r.isOverdue(), "why", failure(p))
			return record{}, service.NoSandbox(id)
		} else if !apierrors.IsConflict(err) {
			return record{}, err
		}
	}
}

// statusOf gives up soon, so that a pod that does not answer holds up no list.
func (b *Backend) statusOf(ctx context.Context, r record) (pod.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	status, err := b.client(r).Status(ctx)
	return status, lostIfGone(r.Sandbox.ID, err)
}

// survey returns all sandboxes' records, up to date, and the pods that were there after they were read.
func (b *Backend) survey(ctx context.Context) ([]record, []corev1.Pod, error) {
	records, err := b.loadAll(ctx, roleSandbox)
	if err != nil {
		return nil, nil, err
	}
	var pods corev1.PodList
	if err := b.pods.list(ctx, roleLabel+" in ("+roleSandbox+","+roleSpare+")", &pods); err != nil {
		return nil, nil, err
	}
	byName := map[string]*corev1.Pod{}
	for i, p := range pods.Items {
		byName[p.Name] = &pods.Items[i]
	}
	var all sync.WaitGroup
	for i, r := range records {
		if r.Pod != nil && (r.isOverdue() || !r.isIn(byName[r.Pod.Name])) {
			all.Go(func() {
				if now, err := b.settled(ctx, r.Sandbox.ID); err == nil || service.KindOf(err) == service.NotFound {
					records[i] = now
				}
			})
		}
	}
	all.Wait()
	return slices.DeleteFunc(records, func(r record) bool { return r.Sandbox.ID == "" }), pods.Items, nil
}
