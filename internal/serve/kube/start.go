package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
)

// placeWithin is how long the scheduler may say that a pod fits nowhere. A new node would take longer than clients wait.
const placeWithin = 10 * time.Second

// An origin is what a sandbox starts from.
type origin struct {
	image string
	// archive is nil for the image itself.
	archive func(io.Writer) error
	afresh  bool
}

// Create starts a sandbox in a new pod, or in a spare one.
func (b *Backend) Create(ctx context.Context, s service.Sandbox) (service.Sandbox, error) {
	if s.Snapshot == "" {
		if err := service.Size(&s, b.config.Settings); err != nil {
			return service.Sandbox{}, err
		}
		return b.create(ctx, s, origin{image: b.config.Image})
	}
	from, err := b.load(ctx, roleSnapshot, s.Snapshot)
	if err != nil {
		return service.Sandbox{}, err
	}
	s.CPUs, s.Memory, s.Disk = from.Sandbox.CPUs, from.Sandbox.Memory, from.Sandbox.Disk
	return b.create(ctx, s, origin{image: from.Image, archive: b.volume.reader(from.Archive), afresh: from.Snapshot.DiskOnly})
}

// Fork passes the parent from pod to pod, and so needs no volume.
func (b *Backend) Fork(ctx context.Context, parent string, s service.Sandbox) (service.Sandbox, error) {
	from, err := b.load(ctx, roleSandbox, parent)
	if err != nil {
		return service.Sandbox{}, err
	}
	if from.Sandbox.State != service.Running {
		return service.Sandbox{}, service.IsPaused(parent)
	}
	return b.create(ctx, s, origin{image: from.Image, archive: b.exporter(ctx, from)})
}

func (b *Backend) create(ctx context.Context, s service.Sandbox, from origin) (service.Sandbox, error) {
	ctx, cancel := context.WithTimeout(ctx, b.config.StartTimeout)
	defer cancel()
	s.ID = cmp.Or(s.ID, service.NewID())
	r := record{Sandbox: s, Image: from.image}
	err := b.start(ctx, &r, from, func() error {
		r.Sandbox.Started = time.Now()
		return b.add(ctx, r)
	})
	return r.Sandbox, err
}

// start runs r's sandbox in a pod, and has keep store r. If either fails, the pod is deleted.
func (b *Backend) start(ctx context.Context, r *record, from origin, keep func() error) (err error) {
	// The pod is told no token, variable or metadata.
	s := r.Sandbox
	request := pod.Start{Settings: b.config.Settings, Afresh: from.afresh, Sandbox: service.Sandbox{
		ID: s.ID, Owner: s.Owner, Template: s.Template, Network: s.Network, Expiry: s.Expiry, Timeout: time.Until(s.Deadline),
	}}
	p, err := b.podFor(ctx, s, from.image)
	if err != nil {
		return asRefusal(err)
	}
	defer func() {
		if err != nil {
			ctx, cancel := b.toTheEnd(ctx)
			defer cancel()
			_ = b.pods.remove(ctx, p.Name, "") // or else a sweep does
		}
	}()
	if r.Pod, err = b.await(ctx, p); err != nil {
		return err
	}
	r.Archive = ""
	status, err := b.client(*r).Start(ctx, request, from.archive)
	if err != nil {
		return err
	}
	r.set(status)
	b.config.Log.Info("sandbox placed", "sandbox", r.Sandbox.ID, "pod", p.Name)
	return keep()
}

func (b *Backend) podFor(ctx context.Context, s service.Sandbox, image string) (*corev1.Pod, error) {
	p := b.config.newPod(s, image, b.identity.Public)
	if spare := b.takeSpare(ctx, p.Labels[shapeLabel], s.ID); spare != nil {
		return spare, nil
	}
	p.Labels[idLabel] = s.ID
	// A request that is cut short may make the pod all the same, and then its name would not be known.
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	return b.pods.create(ctx, withRole(p, roleSandbox, b.config.StartTimeout))
}

// withRole completes a pod, which ends by itself if it is given no sandbox within wait.
func withRole(p *corev1.Pod, role string, wait time.Duration) *corev1.Pod {
	p.Labels[roleLabel] = role
	p.Spec.Containers[0].Args = append(p.Spec.Containers[0].Args, "--wait", wait.String())
	return p
}

// await returns where a pod is, once it listens.
func (b *Backend) await(ctx context.Context, p *corev1.Pod) (*place, error) {
	p, err := b.awaitRunning(ctx, p)
	for err == nil {
		var log []byte
		if log, err = b.pods.request("GET").Name(p.Name).SubResource("log").Param("container", container).Param("limitBytes", "4096").Do(ctx).Raw(); err != nil {
			return nil, fmt.Errorf("cannot read pod %s's key from its log: %w", p.Name, err)
		}
		if key, ok := pod.KeyIn(string(log)); ok {
			return &place{Name: p.Name, UID: p.UID, Address: net.JoinHostPort(p.Status.PodIP, strconv.Itoa(pod.Port)), Key: key}, nil
		}
		if err = sleep(ctx, 100*time.Millisecond); err == nil {
			p, err = b.pods.get(ctx, p.Name)
		}
		if err == nil {
			err = failure(p)
		}
	}
	return nil, err
}

func isUp(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning && p.Status.PodIP != "" }

func (b *Backend) awaitRunning(ctx context.Context, p *corev1.Pod) (*corev1.Pod, error) {
	if isUp(p) {
		return p, nil
	}
	events, err := b.pods.request("GET").Param("watch", "true").Param("fieldSelector", "metadata.name="+p.Name).Param("resourceVersion", p.ResourceVersion).Watch(ctx)
	if err != nil {
		return nil, err
	}
	defer events.Stop()
	for overdue := time.After(placeWithin); ; {
		select {
		case <-overdue:
			if why := unplaced(p); why != "" {
				return nil, service.OverQuota.Errorf("the cluster has no room for a sandbox: %s", why)
			}
			overdue = time.After(time.Second)
		case event := <-events.ResultChan():
			now, ok := event.Object.(*corev1.Pod)
			if !ok || event.Type == watch.Deleted {
				return nil, fmt.Errorf("pod %s did not start: %w", p.Name, cmp.Or(context.Cause(ctx), errors.New("it was deleted, or the cluster stopped answering")))
			}
			if p = now; failure(p) != nil || isUp(p) {
				return p, failure(p)
			}
		}
	}
}

// The API has no more exact reason than Forbidden for either of these.
func isOverQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// isUnready reports whether err is that of a namespace whose quota or service account is still being made.
func isUnready(err error) bool {
	return apierrors.IsForbidden(err) && (strings.Contains(err.Error(), "status unknown for quota") || strings.Contains(err.Error(), "error looking up service account"))
}

func asRefusal(err error) error {
	if isOverQuota(err) {
		_, why, _ := strings.Cut(err.Error(), "exceeded quota: ")
		return service.OverQuota.Errorf("the cluster's quota is used up (%s); try again when a sandbox has ended", why)
	}
	return err
}
