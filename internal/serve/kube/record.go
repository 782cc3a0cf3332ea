package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/jetable/jetable/internal/serve/kube/pod"
	"github.com/jetable/jetable/internal/serve/service"
)

const (
	// Version 1 had the secrets in clear.
	recordVersion = 2
	recordKey     = "record.json"
)

// A record is a sandbox or a snapshot, which exists for as long as the Secret that
// holds it. A sandbox's pod owns that Secret, so Kubernetes itself removes it after the pod.
type record struct {
	Version int `json:"version"`
	// Sandbox has only the sizes in a snapshot's record.
	Sandbox  service.Sandbox   `json:"sandbox"`
	Snapshot *service.Snapshot `json:"snapshot,omitempty"`
	// Image is the container image that holds the disks under this one.
	Image string `json:"image"`
	// It is either in a pod, or in a file on the volume.
	Pod     *place `json:"pod,omitempty"`
	Archive string `json:"archive,omitempty"`
	// ShutDown says that it was last paused without its memory.
	ShutDown bool `json:"shut_down,omitempty"`
	// Busy is until when one server may move it between the two.
	Busy time.Time `json:"busy,omitzero"`

	// meta is that of the Secret that it was read from.
	meta metav1.ObjectMeta
}

type place struct {
	Name    string    `json:"name"`
	UID     types.UID `json:"uid"`
	Address string    `json:"address"`
	Key     string    `json:"key"`
}

func (r *record) set(s pod.Status) {
	if r.Sandbox.State == service.Running { // if it no longer is, its deadline has come, unless the caller knows better
		r.ShutDown = s.State == service.Paused && r.Sandbox.Expiry == service.Shutdown
	}
	r.Sandbox.State, r.Sandbox.Deadline = s.State, s.Deadline
}

func (r record) secret(vault service.Vault) (*corev1.Secret, error) {
	role, id := roleSandbox, r.Sandbox.ID
	if r.Snapshot != nil {
		role, id = roleSnapshot, r.Snapshot.ID
	}
	meta := *r.meta.DeepCopy()
	meta.Name, meta.OwnerReferences = role+"-"+id, nil
	metav1.SetMetaDataLabel(&meta, roleLabel, role)
	if r.Pod != nil {
		meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: r.Pod.Name, UID: r.Pod.UID}}
	}
	if r.Version, r.Sandbox = recordVersion, vault.Seal(r.Sandbox); r.Snapshot != nil {
		r.Snapshot = new(vault.SealSnapshot(*r.Snapshot))
	}
	data, err := json.Marshal(r)
	return &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{recordKey: data}}, err
}

func recordIn(secret *corev1.Secret, vault service.Vault) (record, error) {
	r := record{meta: secret.ObjectMeta}
	if err := json.Unmarshal(secret.Data[recordKey], &r); r.Version > recordVersion {
		return record{}, fmt.Errorf("the Secret %s was written by a newer jetable; upgrade this server", secret.Name)
	} else if err != nil || r.Version < 1 || (r.Pod == nil) == (r.Archive == "") {
		return record{}, errors.Join(fmt.Errorf("the Secret %s is damaged; delete it", secret.Name), err)
	}
	var err error
	if r.Sandbox, err = vault.Unseal(r.Sandbox); err == nil && r.Snapshot != nil {
		*r.Snapshot, err = vault.UnsealSnapshot(*r.Snapshot)
	}
	if err != nil {
		return record{}, fmt.Errorf("cannot read the Secret %s: %w", secret.Name, err)
	}
	return r, nil
}

func (b *Backend) load(ctx context.Context, role, id string) (record, error) {
	secret, err := b.secrets.get(ctx, role+"-"+id)
	switch {
	case apierrors.IsNotFound(err) && role == roleSnapshot:
		return record{}, service.NoSnapshot(id)
	case apierrors.IsNotFound(err):
		return record{}, service.NoSandbox(id)
	case err != nil:
		return record{}, err
	}
	return recordIn(secret, b.vault)
}

// loadAll fails if one record cannot be read, since a sweep would take what that names for an orphan.
func (b *Backend) loadAll(ctx context.Context, role string) ([]record, error) {
	var list corev1.SecretList
	if err := b.secrets.list(ctx, roleLabel+"="+role, &list); err != nil {
		return nil, err
	}
	all := make([]record, len(list.Items))
	for i := range all {
		var err error
		if all[i], err = recordIn(&list.Items[i], b.vault); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (b *Backend) add(ctx context.Context, r record) error {
	secret, err := r.secret(b.vault)
	if err == nil {
		_, err = b.secrets.create(ctx, secret)
	}
	return asRefusal(err)
}

// change applies edit to a sandbox's record, again if another server was quicker.
func (b *Backend) change(ctx context.Context, id string, edit func(*record) error) (record, error) {
	for {
		r, err := b.load(ctx, roleSandbox, id)
		if err == nil {
			err = edit(&r)
		}
		if err != nil {
			return record{}, err
		}
		secret, err := r.secret(b.vault)
		if err == nil {
			_, err = b.secrets.update(ctx, secret)
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return r, err
		}
	}
}

var errBusy = errors.New("another server is moving the sandbox")

// changeIdle is change, once no server is moving the sandbox.
func (b *Backend) changeIdle(ctx context.Context, id string, edit func(*record) error) (record, error) {
	for {
		r, err := b.change(ctx, id, func(r *record) error {
			if time.Now().Before(r.Busy) {
				return errBusy
			}
			return edit(r)
		})
		if !errors.Is(err, errBusy) || sleep(ctx, 250*time.Millisecond) != nil {
			return r, err
		}
	}
}

// discard removes a record that has not changed since it was read, and then what it names.
func (b *Backend) discard(ctx context.Context, r record) error {
	if err := b.secrets.remove(ctx, r.meta.Name, r.meta.ResourceVersion); err != nil {
		return err
	}
	if r.Pod != nil {
		return b.pods.remove(ctx, r.Pod.Name, "")
	}
	return b.volume.remove(r.Archive)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
