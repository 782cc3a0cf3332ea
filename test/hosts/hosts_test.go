//go:build linux

package hosts

import (
	"testing"

	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/pods"
	"github.com/jetable/jetable/test/fixture/sshd"
)

func TestMain(m *testing.M) { box.MainInside(m) }

func request(t *testing.T, b *box.Box) sandbox.Request {
	chosen, err := settings.Load(b.Dirs(), b.Project, &settings.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	return sandbox.Request{Settings: chosen}
}

// Only a machine can be saved, and have snapshots here.
func TestThisComputer(t *testing.T) {
	b := box.New(t)
	r := request(t, b)
	r.Settings.Keep = true
	Conform(t, Subject{local.At(b.Dirs()), r, []string{"Allower", "Publisher", "Resumer", "Snapshotter", "Forker"}})
}

func TestAServer(t *testing.T) {
	b := box.New(t)
	sshd.Serve(t, b, settings.Process)
	host := remote.Choose(sandbox.User{Dirs: b.Dirs()}, "vps")
	t.Cleanup(func() { _ = host.Close() })
	Conform(t, Subject{host, request(t, b), []string{"Allower", "Publisher", "Resumer", "Snapshotter", "Tethered"}})
}

func TestAPod(t *testing.T) { ConformPods(t, pods.Start(t), "unused", settings.Defaults()) }
