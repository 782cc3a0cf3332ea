package launch

import (
	"fmt"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/share/lasting"
)

// Lasting says where the project's guest-only folders are kept. Each image has its own, and so has the
// host's own system, since what was built for one may not run on another.
func (r Request) Lasting() lasting.Terms {
	s := r.Settings
	if s.Project == "" || s.GuestDisk {
		return lasting.Terms{}
	}
	platform := r.ImageName()
	if s.Isolation.Has(settings.HostFiles) {
		platform = ""
	}
	review := s.Review || r.Forwarded != nil && r.Forwarded.Folders[0].Review
	// A review runs the setup on files that may be refused, so what that leaves is for reviews alone.
	ownSetup := review && (len(s.Setup) > 0 || s.DevContainer != nil)
	return lasting.Terms{Store: disk.NameFor(fmt.Sprintf("%q %q %t %t", r.UsersProject(), platform, r.Forwarded != nil, ownSetup)), Apart: review}
}

// stageLasting is for a project's setup, whose folders its sandboxes start with.
func (r Request) stageLasting() lasting.Terms {
	return lasting.Terms{Store: r.Lasting().Store, Setup: true}
}
