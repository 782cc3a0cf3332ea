//go:build linux && slow

package serve

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/host/hostpath"
)

func TestVercel5(t *testing.T) {
	s := serveSmall(t)
	// `make test-slow` puts a Node there if the computer's own is too old.
	if node, err := filepath.Abs("../../bin/node/bin/node"); err == nil && hostpath.Exists(node) {
		s.NodeProgram = node
	}
	useVercel(t, s, "vercel-5")
}
