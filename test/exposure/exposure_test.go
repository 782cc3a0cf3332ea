//go:build linux

// Package exposure tests `jetable exposure` and --policy, on homes that it makes.
package exposure

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/doctor/exposure"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

func furnish(t *testing.T) *box.Box {
	b := box.New(t)
	b.Host(`mkdir ~/.ssh ~/.aws; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/open; ssh-keygen -q -t ed25519 -N passphrase -f ~/.ssh/locked
		git init -q ../other; git init -q .; echo canary | tee ~/.aws/credentials ~/.bash_history .env .env.shown .env.example ../other/.env`)
	engine, err := net.Listen("unix", filepath.Join(b.Home, "engine"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	b.Env = append(b.Env, "DOCKER_HOST=unix://"+engine.Addr().String(), "FORGE_TOKEN=canary-1", "GIVEN_KEY=canary-2", "BROKERED_KEY=canary-3", "PLAIN=x")
	return b
}

func TestExposure(t *testing.T) {
	b := furnish(t)
	r := b.Run("exposure", "--json", "--show", ".env.shown", "-e", "GIVEN_KEY", "--secret", "BROKERED_KEY@api.test")
	var report struct{ Items []exposure.Item }
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Status != 0 || strings.Contains(r.Stdout+r.Stderr, "canary") {
		t.Fatal(err, r)
	}
	for _, wall := range []string{"vm", "gvisor", "container", "process"} {
		var got strings.Builder
		for _, item := range report.Items {
			fmt.Fprintln(&got, item.Kind, strings.TrimPrefix(item.Name, filepath.Dir(b.Home)), item.Passphrase != nil && *item.Passphrase, item.Walls[wall])
		}
		const want = `ssh-key /home/.ssh/locked true blocked
ssh-key /home/.ssh/open false blocked
credentials /home/.aws/credentials false blocked
env-file /project/.env false blocked
env-file /project/.env.shown false allowed
env-file /other/.env false blocked
repository /other false blocked
history /home/.bash_history false blocked
variable BROKERED_KEY false blocked
variable FORGE_TOKEN false blocked
variable GIVEN_KEY false allowed
socket /home/engine false blocked
`
		if got.String() != want {
			t.Errorf("behind %s:\n%s%s", wall, &got, r.Stderr)
		}
	}
	if r := b.Run("receipt"); r.Status == 0 {
		t.Errorf("the probes left a receipt: %v", r)
	}
}

func TestExposureFailsOnALeak(t *testing.T) {
	b := furnish(t)
	// The process wall shows tool folders, and this user keeps a project, and its neighbours, in one.
	b.Host("mkdir ~/bin; mv ../other ~/bin/other")
	b.Project = filepath.Join(b.Home, "bin/project")
	if err := os.Mkdir(b.Project, 0o755); err != nil {
		t.Fatal(err)
	}
	r := b.Run("exposure", "--isolation", "process")
	if r.Status != 1 || !strings.Contains(r.Stdout, "~/.ssh/open (no passphrase)") || !strings.Contains(r.Stdout, "LEAKED") || !strings.Contains(r.Stderr, "bin/other is within reach") {
		t.Error(r)
	}
}

func TestAPolicyHoldsInsideTheSandbox(t *testing.T) {
	b := box.New(t)
	b.Host("mkdir ~/bin ../lib; echo canary | tee private ~/bin/private")
	b.Write("srt.json", `{"network": {"allowedDomains": [], "allowAllUnixSockets": true},
		"filesystem": {"allowWrite": [".", "../lib"], "denyWrite": ["fixed"], "denyRead": ["private", "~/bin/private", "/etc/passwd-"]}}`)
	args := []string{"run", "--isolation", "process", "--policy", "srt.json", "--", "sh", "-c", "touch free fixed ../lib/new; cat private " + b.Home + "/bin/private; echo done"}
	if r := b.Run(args...); r.Status != 125 || !strings.Contains(r.Stderr, "jetable trust") {
		t.Fatal(r)
	}
	b.Must("trust", "srt.json")
	if r := b.Run(args...); r.Stdout != "done\n" || !strings.Contains(r.Stderr, "not honoured: network.allowAllUnixSockets") {
		t.Error(r)
	}
	if got := b.Host("ls . ../lib | xargs"); got != ".: free private srt.json ../lib: new" {
		t.Error(got)
	}
}
