//go:build linux && slow

// Package install tests a first run, which needs the real package mirrors.
package install

import (
	"os"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { os.Exit(box.With(m.Run)) }
