//go:build linux && slow

package serve

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/cgroup"
	"github.com/jetable/jetable/test/fixture/sdk"
)

func TestAGuestThatOutgrowsItsTenantIsPaused(t *testing.T) {
	b := box.New(t)
	b.Write("keys", "other "+otherKey+" max-memory=300M max-cpus=4\n")
	control(t, sdk.Serve(t, b, "--keys", "keys", "--pool", "0", "--max-cpus", "4"), "limits", "KEYS="+filepath.Join(b.Project, "keys"))
}

func TestGuestsThatGrowDoNotExhaustTheHost(t *testing.T) {
	host, b := cgroup.New(t, "jetable-serve-"+strconv.Itoa(os.Getpid())), box.New(t)
	b.Write("keys", "other "+otherKey+"\n")
	s := sdk.Serve(t, b, "--keys", "keys", "--pool", "0", "--max-cpus", "8", "--memory", "2G")
	reserve := max(256<<20, hostmem.Read().Total/16)
	if err := errors.Join(host.LimitMemory(max(reserve+800<<20, 2<<30)), host.Join(s.Command.Process.Pid)); err != nil {
		t.Fatal(err)
	}
	control(t, s, "host-memory")
	if host.Count("oom_kill") > 0 {
		t.Error("the kernel had to kill")
	}
}
