// Package kube puts each sandbox in a pod, as a sandbox.Host and a service.Backend.
// Kubernetes schedules the pods, enforces the quotas and holds the state, so a server
// remembers nothing, and any number of them can share a namespace.
//
// It distrusts the pods, whose guests may have broken out: it takes from one
// only its own sandbox's state, and never unpacks what one sends.
package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
)

// A Config says where and how sandboxes run.
type Config struct {
	// Namespace is the sandboxes'. Empty means that of the cluster's configuration.
	Namespace string
	// Image is the container image.
	Image string
	// KVMResource is the device plugin's name for /dev/kvm. Without one, machines are emulated.
	KVMResource string
	Template    corev1.PodTemplateSpec
	// Volume is a folder that all the servers share, for paused sandboxes and snapshots. It may be empty.
	Volume string
	// Spares is how many pods wait for a sandbox.
	Spares int
	// StartTimeout bounds the start of a sandbox, and its move to the volume.
	StartTimeout time.Duration

	// StorageKeys lock the vault: see service.OpenVault.
	StorageKeys []string
	// Settings give each sandbox its machine and its network policy.
	Settings settings.Settings
	Log      *slog.Logger
}

// A Backend is a service.Backend.
type Backend struct {
	config   Config
	pods     resource[corev1.Pod, *corev1.Pod]
	secrets  resource[corev1.Secret, *corev1.Secret]
	identity pod.Identity
	volume   volume
	ledger   ledger
	vault    service.Vault

	stop context.CancelFunc
	// work has the sweeper, and what it started. moving has the IDs that it is moving to the volume.
	work   sync.WaitGroup
	moving sync.Map
	// spares is how many spare pods ran at the latest sweep.
	spares  atomic.Int64
	shunned shunned
}

var _ service.Backend = (*Backend)(nil)

// Open connects to the cluster, and tends the namespace until Close.
func Open(ctx context.Context, c Config) (*Backend, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	client, namespace, err := connect(c.Namespace)
	if err != nil {
		return nil, err
	}
	b := &Backend{config: c}
	b.pods.client, b.pods.namespace, b.pods.name = client, namespace, "pods"
	b.secrets.client, b.secrets.namespace, b.secrets.name = client, namespace, "secrets"
	b.ledger = ledger{secrets: b.secrets, server: service.NewID(), held: map[*service.Reservation]service.Reservation{}}
	if b.volume, err = openVolume(c.Volume, namespace); err != nil {
		return nil, err
	}
	if b.identity, err = b.sharedIdentity(ctx); err == nil {
		err = b.tryPod(ctx)
	}
	if err == nil {
		err = b.openVault(ctx)
	}
	if err == nil {
		err = b.sealOld(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run sandboxes in the namespace %s: %w", namespace, err)
	}
	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	b.work.Go(func() { b.tend(ctx) })
	b.work.Go(func() { b.ledger.renew(ctx) })
	return b, nil
}

// check also leaves in the settings only what a pod is to have.
func (c *Config) check() (err error) {
	switch {
	case c.Image == "":
		return errors.New("sandboxes' pods need jetable's container image; name it with --pod-image")
	case !c.Settings.Isolation.Has(settings.Boots):
		return fmt.Errorf("an unprivileged pod cannot have the %s wall; give --isolation vm", c.Settings.Isolation)
	case len(c.Settings.Packages) > 0:
		return errors.New("each pod would install the packages again; put an image that has them in the container image, and give --image")
	case c.StartTimeout < time.Second:
		return errors.New("--start-timeout must be a second or more")
	}
	c.Settings, err = service.ForClients(c.Settings)
	c.Settings.User = nil
	return err
}

// Close leaves the sandboxes running.
func (b *Backend) Close() error {
	b.stop()
	b.work.Wait()
	return nil
}

// sharedIdentity returns the servers' key, which the first of them makes.
func (b *Backend) sharedIdentity(ctx context.Context) (pod.Identity, error) {
	const name, key = "jetable-servers", "ed25519-seed"
	secret, err := b.secrets.get(ctx, name)
	if apierrors.IsNotFound(err) {
		secret, err = b.secrets.create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Immutable: new(true), Data: map[string][]byte{key: pod.NewSeed()}})
	}
	if apierrors.IsAlreadyExists(err) {
		secret, err = b.secrets.get(ctx, name)
	}
	if err != nil {
		return pod.Identity{}, err
	}
	return pod.NewIdentity(secret.Data[key])
}

// tryPod has the cluster judge a pod without making it, so that a mistake in the flags or the rights is not left for a client to find.
func (b *Backend) tryPod(ctx context.Context) error {
	err := b.pods.request("POST").Param("dryRun", metav1.DryRunAll).Body(b.newSpare()).Do(ctx).Error()
	if isOverQuota(err) || isUnready(err) {
		return nil
	}
	return err
}

// Health returns why the cluster does not answer.
func (b *Backend) Health(ctx context.Context) error {
	return b.pods.request("GET").Param("limit", "1").Do(ctx).Error()
}

// Get returns a sandbox, unless its pod is lost.
func (b *Backend) Get(ctx context.Context, id string) (service.Sandbox, error) {
	r, err := b.settled(ctx, id)
	return r.Sandbox, err
}

// List returns all sandboxes.
func (b *Backend) List(ctx context.Context) ([]service.Sandbox, error) {
	records, _, err := b.survey(ctx)
	var all []service.Sandbox
	for _, r := range records {
		all = append(all, r.Sandbox)
	}
	return all, err
}

// Update changes the pod first, and does so again if another server changed the record meanwhile. So the two agree.
func (b *Backend) Update(ctx context.Context, id string, c service.Change) (service.Sandbox, error) {
	ctx, cancel := b.toTheEnd(ctx)
	defer cancel()
	r, err := b.changeIdle(ctx, id, func(r *record) error {
		r.Sandbox = c.Apply(r.Sandbox)
		if c.Network != nil && r.Pod == nil { // only a pod can compare it with the policy
			return service.IsPaused(id)
		}
		if c.Deadline.IsZero() && c.Network == nil || r.Pod == nil {
			return nil
		}
		status, err := b.client(*r).Update(ctx, service.Change{Deadline: c.Deadline, OnlyLater: c.OnlyLater, Network: c.Network})
		r.set(status)
		return lostIfGone(id, err)
	})
	return r.Sandbox, err
}

// Metrics returns the pod's samples. A sandbox that has left its pod has none.
func (b *Backend) Metrics(ctx context.Context, id string) ([]service.Sample, error) {
	r, err := b.load(ctx, roleSandbox, id)
	if err != nil || r.Pod == nil {
		return nil, err
	}
	samples, err := b.client(r).Metrics(ctx)
	return samples, lostIfGone(id, err)
}

// toTheEnd is for work that is not to be left half done when its client goes away.
func (b *Backend) toTheEnd(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), b.config.StartTimeout)
}

func (b *Backend) client(r record) pod.Client {
	return pod.Client{Servers: b.identity, Address: r.Pod.Address, Key: r.Pod.Key}
}

func lostIfGone(id string, err error) error {
	if errors.Is(err, pod.ErrGone) {
		return service.NoSandbox(id)
	}
	return err
}
