package doctor

import (
	"context"
	"errors"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/driver"
)

// walls starts each that needs no image to boot from. Only the one that the user has chosen can fail.
func (h *host) walls() (checks []Check) {
	for _, name := range settings.Walls() {
		if !name.Has(settings.Boots) {
			checks = append(checks, Check{string(name), func(ctx context.Context) Finding { return h.wall(ctx, name) }})
		}
	}
	return checks
}

func (h *host) wall(ctx context.Context, name settings.Wall) Finding {
	s, err := settings.LoadUser(h.dirs)
	if err != nil { // which has its own line
		s = settings.Defaults()
	}
	chosen := s.Isolation == name
	s.Isolation = name
	request := driver.Request{Settings: s, Dirs: h.dirs}
	program, err := wall.Check(request)
	if err == nil {
		if err = wall.ErrUntried; h.hasGuest {
			err = wall.Try(ctx, request)
		}
	}
	uses := "--isolation " + string(name) + " uses " + program
	switch {
	case errors.Is(err, wall.ErrUntried):
		return Finding{Untried, uses + ", which has not been started"}
	case err != nil && !chosen:
		return Finding{Untried, "not available: " + err.Error()}
	}
	return Judge(uses+"; a sandbox started, and answered", err)
}
