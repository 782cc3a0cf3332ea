package local

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/serve/service"
)

// Vault implements service.Backend.
func (b *Backend) Vault() service.Vault { return b.vault }

func (b *Backend) openVault() error {
	path := filepath.Join(b.host.Dirs.State, "vault.json")
	stored, err := disk.ReadJSON[service.VaultKey](path, service.VaultKeyVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var next *service.VaultKey
	if b.vault, next, err = service.OpenVault(stored, b.config.StorageKeys); err != nil || next == nil {
		return err
	}
	return disk.WriteDurably(path, next)
}
