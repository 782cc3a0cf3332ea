package wall

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/settings"
)

// A feature is what some settings need, and only some walls have. docs/walls.md has the same table.
type feature struct {
	need  settings.Trait
	walls []settings.Wall
}

func features(s settings.Settings) []feature {
	list := []feature{
		{settings.NeedsMachine, []settings.Wall{settings.VM}},
		{settings.NeedsLimits, []settings.Wall{settings.VM, settings.Container}},
		{settings.NeedsImage, []settings.Wall{settings.VM, settings.GVisor, settings.Container}},
	}
	if IsSeatbelt(s) {
		list = append(list, feature{settings.NeedsSupervisor, []settings.Wall{settings.VM}})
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
		if asked := s.Asked(f.need); len(asked) > 0 && !slices.Contains(f.walls, s.Isolation) {
			var others []string
			for _, wall := range f.walls {
				others = append(others, string(wall))
			}
			return fmt.Errorf("the %s wall cannot give `%s`; leave that out, or use --isolation %s", s.Isolation, asked[0], strings.Join(others, " or "))
		}
	}
	return nil
}
