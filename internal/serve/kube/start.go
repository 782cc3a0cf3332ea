package kube

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
)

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
	if r.Pod, err = b.place(ctx, s, from.image); err != nil {
		return err
	}
	name := r.Pod.Name
	defer func() {
		if err != nil {
			b.abandon(ctx, name)
		}
	}()
	r.Archive = ""
	status, err := b.client(*r).Start(ctx, request, from.archive)
	if err != nil {
		return err
	}
	r.set(status)
	b.config.Log.Info("sandbox placed", "sandbox", r.Sandbox.ID, "pod", name)
	return keep()
}

// withRole completes a pod, which ends by itself if it is given no sandbox within wait.
func withRole(p *corev1.Pod, role string, wait time.Duration) *corev1.Pod {
	p.Labels[roleLabel] = role
	p.Spec.Containers[0].Args = append(p.Spec.Containers[0].Args, "--wait", wait.String())
	return p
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
