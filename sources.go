// Package jetable gives a coding agent a disposable machine. The program is
// cmd/jetable. This package only carries the source of the guest program, so
// that `go install` of that one command is a whole installation.
package jetable

import (
	"embed"

	"github.com/jetable/jetable/internal/guestbin"
)

//go:embed go.mod go.sum cmd/jetable-guest internal/guest internal/wire
var guestSources embed.FS

func init() { guestbin.Sources = guestSources }
