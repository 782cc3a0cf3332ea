//go:build linux

// Package serve drives `jetable serve` with the makers' own SDKs, against real machines.
package serve

import (
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

func TestMain(m *testing.M) { box.Main(m, sdk.Install) }
