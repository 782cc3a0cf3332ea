//go:build linux

// Package share tests the shared folder with real machines.
package share

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// tools is a folder of programs that guests are given, read-only.
func tools() string {
	store, _ := filepath.EvalSymlinks(box.Store()) // the guest has a folder at its real path
	return filepath.Join(store, "share-tools")
}

func installTools() error {
	return errors.Join(install("go", "build", "-o", filepath.Join(tools(), "posix"), "./testdata/posix"), install("cp", "testdata/watch.py", "testdata/burst.py", tools()))
}

func install(program string, args ...string) error {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %q: %w\n%s", program, args, err, output)
	}
	return nil
}

func TestMain(m *testing.M) { box.Main(m, installTools) }

// A scene is a subtest's own folder in a project that one sandbox shares.
type scene struct {
	*testing.T
	box     *box.Box
	sandbox *box.Sandbox
	dir     string
}

// scenes returns a function that runs subtests in one sandbox.
func scenes(t *testing.T, b *box.Box, sandbox *box.Sandbox) func(string, func(scene)) {
	count := 0
	return func(name string, test func(scene)) {
		count++
		t.Run(name, func(t *testing.T) {
			s := scene{t, b.For(t), sandbox.For(t), fmt.Sprintf("scene%d", count)}
			s.sandbox.Must("mkdir " + s.dir)
			test(s)
		})
	}
}

func (s scene) guest(script string) string {
	s.Helper()
	return s.sandbox.Must("cd " + s.dir + "\n" + script)
}

func (s scene) host(script string) string {
	s.Helper()
	return s.box.Host("cd " + s.dir + "\n" + script)
}

// soon waits until a script succeeds in the guest, as it must once a change on the host has arrived.
func (s scene) soon(script string) {
	s.Helper()
	s.guest("for _ in $(seq 1800); do if (" + script + ") 2> /dev/null; then exit 0; fi; sleep 0.1; done; exit 1")
}

// fails is a shell function that stops the script if its command succeeds.
const fails = "fails() { if \"$@\" 2> /dev/null; then echo \"succeeded: $*\" >&2; exit 1; fi; }\n"
