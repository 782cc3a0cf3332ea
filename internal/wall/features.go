package wall

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/settings"
)

// A feature is a setting that only some walls can honour. docs/walls.md has the same table.
type feature struct {
	key   string
	asked bool
	walls []settings.Wall
}

func features(s settings.Settings) []feature {
	usual := settings.Defaults()
	machine := []settings.Wall{settings.VM}
	limited := []settings.Wall{settings.VM, settings.Container}
	imaged := []settings.Wall{settings.VM, settings.GVisor, settings.Container}
	list := []feature{
		{"keep", s.Keep, machine},
		{"disk", s.Disk != usual.Disk, machine},
		{"cpus", s.CPUs != usual.CPUs, limited},
		{"memory", s.Memory != usual.Memory, limited},
		{"image", s.Image != "", imaged},
		{"packages", len(s.Packages) > 0, imaged},
		{"setup", len(s.Setup) > 0, imaged},
	}
	if IsSeatbelt(s) {
		list = append(list,
			feature{"review", s.Review, machine}, feature{"guest-only", len(s.GuestOnly) > 0, machine}, feature{"detach", s.Detach, machine},
			feature{"publish", len(s.Publish) > 0, machine}, feature{"network", len(s.Networks) > 0, machine}, feature{"ssh-agent", s.SSHAgent, machine})
	}
	return list
}

// IsSeatbelt reports whether the settings ask for the process wall of macOS, which package seatbelt runs.
func IsSeatbelt(s settings.Settings) bool {
	return s.Isolation == settings.Process && runtime.GOOS == "darwin"
}

// CheckFeatures refuses settings that their wall cannot honour.
func CheckFeatures(s settings.Settings) error {
	for _, f := range features(s) {
		if f.asked && !slices.Contains(f.walls, s.Isolation) {
			var others []string
			for _, wall := range f.walls {
				others = append(others, string(wall))
			}
			return fmt.Errorf("the %s wall cannot give `%s`; leave that out, or use --isolation %s", s.Isolation, f.key, strings.Join(others, " or "))
		}
	}
	return nil
}
