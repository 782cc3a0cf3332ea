package kube

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jetable/jetable/internal/serve/service"
)

// Vault implements service.Backend.
func (b *Backend) Vault() service.Vault { return b.vault }

// openVault opens the one that all the servers share, which the first of them makes.
func (b *Backend) openVault(ctx context.Context) error {
	const name, field = "jetable-vault", "key.json"
	for {
		var stored service.VaultKey
		secret, err := b.secrets.get(ctx, name)
		store := b.secrets.update
		if apierrors.IsNotFound(err) {
			secret, store = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, b.secrets.create
		} else if err != nil {
			return err
		} else if json.Unmarshal(secret.Data[field], &stored) != nil || stored.Version != service.VaultKeyVersion {
			return fmt.Errorf("the Secret %s is damaged, or was written by a newer jetable", name)
		}
		var next *service.VaultKey
		if b.vault, next, err = service.OpenVault(stored, b.config.StorageKeys); err != nil || next == nil {
			return err
		}
		data, err := json.Marshal(next)
		if secret.Data = map[string][]byte{field: data}; err == nil {
			_, err = store(ctx, secret)
		}
		if !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
			return err
		}
	}
}

// sealOld stores again the records that an older server left in clear.
func (b *Backend) sealOld(ctx context.Context) error {
	for _, role := range []string{roleSandbox, roleSnapshot} {
		var list corev1.SecretList
		if err := b.secrets.list(ctx, roleLabel+"="+role, &list); err != nil {
			return err
		}
		for i := range list.Items {
			r, err := recordIn(&list.Items[i], b.vault)
			if err != nil || r.Version == recordVersion { // whoever needs a damaged one reports it
				continue
			}
			secret, err := r.secret(b.vault)
			if err == nil {
				_, err = b.secrets.update(ctx, secret)
			}
			if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
	return nil
}
