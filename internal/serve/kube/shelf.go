package kube

import (
	"fmt"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/serve/service"
)

// Shelf implements service.Shelver, with a folder of the volume.
func (b *Backend) Shelf() (service.Shelf, error) {
	if b.volume == "" {
		return service.Shelf{}, errNoVolume()
	}
	s := b.config.Settings
	return service.Shelf{
		Dir: b.volume.path("templates"), Shared: true, Reserve: service.DiskReserve(disk.Size(string(b.volume))),
		Version: func(string) string { return fmt.Sprintln(b.config.Image, s.Image, s.CPUs, s.Memory, s.Disk) },
		Policy:  func() (gateway.Policy, error) { return local.Policy(s) },
	}, nil
}
