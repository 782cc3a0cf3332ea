package service

import (
	"fmt"
	"slices"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// ForClients copies only what a stranger's sandbox may have. So a setting that is added later is left out.
func ForClients(s settings.Settings) (settings.Settings, error) {
	if s.Isolation.Has(settings.HostFiles) {
		return s, fmt.Errorf("the %s wall shows this computer's files, so it cannot serve; give %s", s.Isolation, settings.Choices(settings.WallsWith(settings.OwnKernel)))
	}
	if !slices.Contains(s.Deny, wire.HostName) { // an allow rule for this name opens a host port too
		s.Deny = append(slices.Clone(s.Deny), wire.HostName)
	}
	served := s.Only(settings.Served)
	served.Keep, served.User, served.Dropped, served.NoPackages = s.Isolation.Has(settings.Saves), s.User, s.Dropped, s.NoPackages
	return served, nil
}

// Size gives s the server's sizes, since each other shape would need a template booted for it.
func Size(s *Sandbox, own settings.Settings) error {
	if s.CPUs > own.CPUs || s.Memory > int64(own.Memory) || s.Disk > int64(own.Disk) {
		return Forbidden.Errorf("this server's sandboxes have %d processors, %s of memory and %s of disk", own.CPUs, own.Memory, own.Disk)
	}
	s.CPUs, s.Memory, s.Disk = own.CPUs, int64(own.Memory), int64(own.Disk)
	return nil
}
