//go:build linux

// Package spine tests starting, using and ending a sandbox, with real machines.
package spine

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

func expect(t *testing.T, r box.Result, status int, stderr string) {
	t.Helper()
	if r.Status != status || !strings.Contains(r.Stderr, stderr) {
		t.Errorf("want status %d and %q on standard error, got %v", status, stderr, r)
	}
}
