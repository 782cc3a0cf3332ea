//go:build linux

// Package machines tests sandboxes together on private networks, imported disks, and Docker in a sandbox.
package machines

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

// get is curl, for a script.
const get = "curl --fail --silent --show-error --max-time 60 "

func want(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

// wantReceipt checks that a sandbox's receipt has a connection to host, and what became of it.
func wantReceipt(t *testing.T, b *box.Box, s *box.Sandbox, host string, allowed bool) {
	t.Helper()
	var report receipt.Report
	if err := json.Unmarshal([]byte(b.For(t).Must("receipt", "--json", s.Receipt)), &report); err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(report.Network, func(h receipt.Host) bool { return h.Host == host && h.Allowed == allowed }) {
		t.Errorf("want %s with allowed=%v in %+v", host, allowed, report.Network)
	}
}
