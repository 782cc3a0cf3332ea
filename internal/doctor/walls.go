package doctor

import (
	"context"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
)

// walls checks those other than the machine. Only the one that the user has chosen can fail.
func (h *host) walls() (checks []Check) {
	for _, kind := range settings.Walls()[1:] {
		checks = append(checks, Check{string(kind), func(ctx context.Context) Finding {
			s, _ := settings.LoadUser(h.dirs) // a fault has its own line
			chosen := s.Isolation == kind
			s.Isolation = kind
			program, err := wall.Try(ctx, s)
			if err != nil && !chosen {
				return Finding{Untried, "not available: " + err.Error()}
			}
			return Judge("--isolation "+string(kind)+" uses "+program, err)
		}})
	}
	return checks
}
