//go:build linux

// Package walls holds every wall to one suite, and tests what is each one's own.
package walls

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) {
	if os.Getenv(rootless) != "" { // in the namespaces of the test that started it
		os.Exit(m.Run())
	}
	box.Main(m)
}

// The agent is a shell that runs the lines of its prompt that are marked "$ ".
const shellAgent = `
agent = "shell"
[agents.shell]
command = ["bash", "-c", 'eval "$(sed -n "s/^[$] //p")"']
`

// behind returns a Box whose user has chosen the wall.
func behind(t *testing.T, wall settings.Wall) *box.Box { return box.New(t).Behind(wall, shellAgent) }

func refused(t *testing.T, r box.Result, parts ...string) {
	t.Helper()
	if r.Status != 125 {
		t.Errorf("want a refusal: %v", r)
	}
	box.Holds(t, r.Stderr, parts...)
}

// fails checks that each script does.
func fails(t *testing.T, s *box.Sandbox, scripts ...string) {
	t.Helper()
	var all strings.Builder
	for _, script := range scripts {
		all.WriteString("if (" + script + ") >/dev/null 2>&1; then cat <<'END'\nit worked: " + script + "\nEND\nfi\n")
	}
	box.Equal(t, s.Must(all.String()), "")
}

// shown is every process's arguments.
func shown() string {
	var all []byte
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		arguments, _ := os.ReadFile(file)
		all = append(all, arguments...)
	}
	return string(all)
}
