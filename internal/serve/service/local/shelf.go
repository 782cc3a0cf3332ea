package local

import (
	"fmt"
	"path/filepath"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/serve/service"
)

// Shelf implements service.Shelver.
func (b *Backend) Shelf() (service.Shelf, error) {
	s := b.config.Settings
	return service.Shelf{
		Dir: filepath.Join(b.host.Dirs.State, "templates"), Reserve: b.governor.diskReserve(),
		Version: func(template string) string {
			if template == service.DefaultTemplate {
				template = s.Image
			}
			return fmt.Sprint(b.imageID(template), s.Packages, s.CPUs, s.Memory, s.Disk)
		},
		Policy: func() (gateway.Policy, error) { return local.Policy(s) },
	}, b.mustKeep()
}
