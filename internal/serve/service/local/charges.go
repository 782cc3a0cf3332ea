package local

import (
	"context"

	"github.com/jetable/jetable/internal/serve/service"
)

// Charges implements service.Backend. Each sandbox counts for its full size.
func (b *Backend) Charges(ctx context.Context) (service.Charges, error) {
	var fresh service.Sandbox
	err := service.Size(&fresh, b.config.Settings)
	c := service.Charges{Of: map[string]service.Use{}, New: service.FullSize(fresh)}
	all, _ := b.List(ctx)
	for _, s := range all {
		c.Of[s.ID] = service.FullSize(s)
	}
	return c, err
}
