//go:build linux

// Package git tests that git inside a sandbox does what git on the host would.
package git

import (
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

// newBox makes a Box whose sandboxes are behind the process wall, and in a machine under the slow tag.
func newBox(t *testing.T) *box.Box {
	t.Helper()
	return box.New(t).Quickly(settings.Process)
}

// fails is a shell function that stops the script if its command succeeds.
const fails = "fails() { if \"$@\" 2> /dev/null; then echo \"succeeded: $*\" >&2; exit 1; fi; }\n"
