//go:build linux && slow

package rented

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/model"
)

const apiKey = "sk-ant-api03-the-real-value-0123456789"

// TestFromABareServerToARealAgent gives the server nothing that a user would not: it fetches its packages, builds its image and installs the agent.
func TestFromABareServerToARealAgent(t *testing.T) {
	world := internet.InNamespace(t, filepath.Dir(box.Roots()))
	world.ServeDNS(resolver + ":53")
	hosts, err := packageHosts()
	if err != nil {
		t.Fatal(err)
	}
	for _, host := range hosts {
		world.Site(host, packageHost())
	}
	m := model.New(model.Run(`dmesg | grep -q gVisor && gcc -o /tmp/hello hello.c && /tmp/hello >result`), model.Say("All done."))
	world.Site("api.anthropic.com", m)

	laptop := box.New(t)
	laptop.Env = append(laptop.Env, "ANTHROPIC_API_KEY="+apiKey)
	laptop.Write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"built there\"); }\n")
	s := rent(t, laptop)
	ends := func(status int, args ...string) string {
		t.Helper()
		began := time.Now()
		result := laptop.Run(args...)
		if t.Logf("%q took %s: %v", args, time.Since(began).Round(time.Second), result); result.Status != status {
			t.Fatal("want status", status)
		}
		return result.Stdout + result.Stderr
	}

	box.Holds(t, ends(0, "remote", "setup", "vps", "admin@my-server", "-F", laptop.Home+"/.ssh/config", "--yes"),
		"install mmdebstrap, nftables, runsc, uidmap, qemu-system", "memory        1.9 GiB", "vps is ready, with the gvisor wall")

	// The rules do not load at this boot, and the server says so before it builds anything.
	s.console(`echo 'not a rule' >>/var/lib/jetable-remote/account.nft`)
	s.cutPower()
	s.boot()
	laptop.Write("instructions.md", "Make it.\n")
	for _, args := range [][]string{{"run", "--on", "vps", "--", "true"}, {"job", "--on", "vps"}} {
		if said := ends(125, args...); !strings.Contains(said, "firewall of the account agent is not loaded") || strings.Contains(said, "building") {
			t.Errorf("%q was not refused at once", args)
		}
	}
	box.Equal(t, laptop.Read("instructions.md"), "Make it.\n")
	box.Holds(t, ends(125, "doctor", "--on", "vps"), "FAIL  firewall", "no sandbox starts")
	box.Holds(t, s.console("journalctl -b -u jetable-rules"), "not a rule")
	ends(0, "remote", "setup", "vps", "--yes")
	s.cutPower()
	s.boot()

	s.console("mount -t tmpfs -o size=100M small /var/tmp")
	box.Holds(t, ends(125, "run", "--on", "vps", "--", "true"), "/var/tmp is full")
	box.Equal(t, s.console("find /var/tmp -name 'mmdebstrap*'; umount /var/tmp"), "")

	most := s.watch()
	box.Holds(t, ends(0, "claude", "--on", "vps", "--", "-p", "Make it."), "on vps: building the image", "on vps: installing Claude Code", "All done.")
	box.Equal(t, m.Last().Key, apiKey)
	ends(0, "apply")
	box.Equal(t, laptop.Read("result"), "built there\n")

	// A job goes the same way, and builds nothing again.
	m.Play(model.Run("echo again >second"), model.Say("Done again."))
	if said := ends(0, "job", "--on", "vps"); strings.Contains(said, "once") {
		t.Error("the first start's work was done again")
	}
	ends(0, "apply")
	box.Equal(t, laptop.Read("second"), "again\n")

	usedMemory, usedDisk := most()
	t.Logf("the server used at most %d MiB of memory, without its caches, and %d MiB of disk", usedMemory>>20, usedDisk>>20)
	if killed := s.group.Count("oom_kill"); killed > 0 {
		t.Errorf("%d processes were killed for want of memory", killed)
	}
}
