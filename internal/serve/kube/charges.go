package kube

import (
	"context"
	"os"

	"github.com/jetable/jetable/internal/serve/service"
)

// Charges implements service.Backend. A pod counts for its sandbox's full size, to which
// Kubernetes holds it, and what is on the volume for the size of its file.
func (b *Backend) Charges(ctx context.Context) (service.Charges, error) {
	var fresh service.Sandbox
	err := service.Size(&fresh, b.config.Settings)
	c := service.Charges{Of: map[string]service.Use{}, New: service.FullSize(fresh), Archived: true}
	for _, role := range []string{roleSandbox, roleSnapshot} {
		records, err := b.loadAll(ctx, role)
		if err != nil {
			return c, err
		}
		for _, r := range records {
			id, use := r.Sandbox.ID, service.FullSize(r.Sandbox)
			if r.Snapshot != nil {
				id = r.Snapshot.ID
			}
			if info, err := os.Stat(b.volume.path(r.Archive)); err == nil && r.Pod == nil {
				use.Disk = info.Size()
			}
			c.Of[id] = use
		}
	}
	return c, err
}
