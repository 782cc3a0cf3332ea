//go:build linux

// Package terminal tests the menu, pasting and links on a real pseudo-terminal, with a stand-in clipboard and browser.
package terminal

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestMain(m *testing.M) { box.Main(m) }

// shellAgent is a shell that counts as an agent.
const shellAgent = `
agent = "sh"
[agents.sh]
command = ["env", "PS1=ready$ ", "bash", "--norc"]
`

// start returns a terminal with that agent on it, and an internet that has docs.test.
func start(t *testing.T) (*box.Box, *box.Terminal) {
	b := box.New(t).Behind(settings.Process, shellAgent).Desktop()
	if box.Slow {
		b.Behind(settings.VM, shellAgent)
	}
	internet.InNamespace(t, filepath.Dir(box.Roots())).Site("docs.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the manual") }))
	terminal := b.Terminal(b.Command("--name", "box"))
	terminal.Expect(`ready\$`)
	return b, terminal
}
