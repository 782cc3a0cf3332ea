package jetable

import (
	"embed"

	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/wall/guestbin"
)

// The guest program's source makes any program that imports this package a whole installation.
//
//go:embed go.mod go.sum cmd/jetable-guest internal/guest internal/wire
var guestSources embed.FS

func init() {
	guestbin.Sources = guestSources
	local.SuperviseIfAsked()
}
