//go:build linux

// Package install tests what needs the real package mirrors: a first run, and installing in a sandbox.
package install

import (
	"os"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/fixture/box"
)

func TestMain(m *testing.M) { os.Exit(box.With(m.Run)) }

func TestAServiceInstallsAsOnAServer(t *testing.T) {
	b := box.New(t).Online()
	s := b.Start()
	s.Must("sudo apt-get update -qq")
	s.Must("sudo DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql")
	got := s.Must("systemctl is-active postgresql; cd /; sudo -u postgres psql -Atc 'select 6 * 7'; sudo systemctl restart postgresql; sudo journalctl -u postgresql")
	if !strings.HasPrefix(got, "active\n42\n") || !strings.Contains(got, "postgresql.service") {
		t.Error(got)
	}
	b.Must("run", "--", "test", "!", "-e", "/usr/bin/psql")
}
