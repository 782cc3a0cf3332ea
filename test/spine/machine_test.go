//go:build linux

package spine

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestSandboxesDiffer(t *testing.T) {
	b := box.New(t)
	first, second := b.Start(), b.Start()
	for _, script := range []string{"head -c 16 /dev/urandom | od -x", "hostname", "cat /etc/machine-id"} {
		if one, other := first.Must(script), second.Must(script); one == other {
			t.Errorf("%s: both say %q", script, one)
		}
	}
	before := time.Now().Unix()
	now, _ := strconv.ParseInt(second.Must("date +%s"), 10, 64)
	if now < before-10 || now > time.Now().Unix()+1 {
		t.Errorf("the guest's clock says %d at %d", now, before)
	}
	if got := first.Must("id -un; sudo id -un; systemctl is-system-running"); got != "agent\nroot\nrunning" {
		t.Error(got)
	}
	if arguments, _ := os.ReadFile("/proc/" + strconv.Itoa(first.Machine) + "/cmdline"); !strings.Contains(string(arguments), "-incoming") {
		t.Errorf("the machine was not restored from a template: %q", arguments)
	}
}

func TestOnlyTheDaemonIsSparedWhenMemoryRunsOut(t *testing.T) {
	s := box.New(t).Start()
	box.Equal(t, s.Must("cat /proc/self/oom_score_adj /proc/$PPID/oom_score_adj"), "0\n-1000")
}

func TestNothingOfTheHostEnters(t *testing.T) {
	b := box.New(t)
	b.Env = append(b.Env, "PRIVATE=canary-variable", "WANTED=yes")
	b.Write(filepath.Join(b.Home, ".ssh/id_test"), "canary-key")
	b.Write("../sibling/file", "canary-sibling")
	b.Host("ln -s ../sibling out")
	got := b.Must("run", "-e", "WANTED", "-e", "SET=1", "--", "sudo", "sh", "-c",
		"cat /proc/[0-9]*/environ out/file ../sibling/file "+b.Home+"/.ssh/id_test; ls ..; :")
	if strings.Contains(got, "canary") || !strings.Contains(got, "WANTED=yes") || !strings.Contains(got, "SET=1") || !strings.HasSuffix(got, "\x00project") {
		t.Errorf("the guest saw %q", got)
	}
}

func TestWreckingTheGuest(t *testing.T) {
	b := box.New(t)
	b.Write("file", "mine")
	b.Write("../outside/file", "untouched")
	b.Host("ln -s ../outside link; ln -s $HOME home")
	doomed := "/etc /home /usr/bin /run " + filepath.Dir(b.Project)
	if box.Slow {
		doomed = "--no-preserve-root /"
	}
	r := b.Run("run", "--", "sh", "-c", "echo x >/tmp/left; sudo rm -rf "+doomed+" 2>/dev/null; test ! -e /usr/bin/git")
	expect(t, r, 0, "")
	if b.Read("../outside/file") != "untouched" || b.Read(filepath.Join(b.Home, ".gitconfig")) == "" {
		t.Error("the host was harmed outside the project")
	}
	b.Must("undo")
	if got := b.Must("run", "--", "sh", "-c", "test ! -e /tmp/left && git version >/dev/null && cat file"); got != "mine" {
		t.Error(got)
	}
}

func TestAGuestThatPowersOff(t *testing.T) {
	expect(t, box.New(t).Run("run", "--", "sudo", "sh", "-c", "echo b >/proc/sysrq-trigger; sleep 1000"), 125, "the machine stopped")
}

func TestAGuestMayResetItsNetworkCard(t *testing.T) {
	const reset = `cd /sys/bus/virtio/drivers/virtio_net; card=$(echo virtio*); echo $card >unbind; echo $card >bind; ls $card/net`
	box.Equal(t, box.New(t).Must("run", "--", "sudo", "sh", "-ec", reset), "eth0")
}

func TestSharingHomeNeedsConfirmation(t *testing.T) {
	b := box.New(t)
	for _, b.Project = range []string{"/", filepath.Dir(b.Home), b.Home} {
		expect(t, b.Run("run", "--", "true"), 125, "pass --yes")
	}
	b.Write(filepath.Join(b.Dirs().Config, "secrets"), "canary")
	r := b.Run("run", "--yes", "--show", "*", "--", "sudo", "sh", "-c", "cat .gitconfig .config/jetable/secrets; ls .local/state/jetable")
	if !strings.Contains(r.Stdout, "[user]") || strings.Contains(r.Stdout, "canary") || strings.Contains(r.Stdout, "receipts") {
		t.Error(r)
	}
	b.Project = b.Dirs().State
	expect(t, b.Run("run", "--yes", "--", "true"), 125, "jetable's own files")
}

func TestALinkInTheProjectCannotRedirectAShare(t *testing.T) {
	b := box.New(t)
	b.Host("mkdir -p ~/.ssh/sub; ln -s ~/.ssh data")
	for _, path := range []string{"data", "data/sub:ro"} {
		expect(t, b.Run("run", "--share", path, "--", "true"), 125, "a link out of the project")
	}
}

func TestAStartSendsNoPacket(t *testing.T) {
	b := box.New(t)
	// The counters are those of the tests' own namespace, and include packets that found no route.
	counters := func() string { return strings.Split(b.Read("/proc/self/net/snmp"), "\n")[1] }
	before := counters()
	b.Must("run", "--", "true")
	if after := counters(); after != before {
		t.Errorf("the IP counters went from\n%s to\n%s", before, after)
	}
}
