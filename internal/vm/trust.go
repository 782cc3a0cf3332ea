package vm

import (
	"github.com/jetable/jetable/internal/ca"
	"github.com/jetable/jetable/internal/wire"
)

func trustFiles(*ca.CA) []wire.File { return nil }
