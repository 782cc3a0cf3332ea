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

// request keeps the sandbox if it is a machine, which alone can be saved.
func request(t *testing.T, b *box.Box, wall settings.Wall) sandbox.Request {
	chosen, err := settings.Load(b.Dirs(), b.Project, &settings.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	chosen.Keep = wall == settings.VM
	return sandbox.Request{Settings: chosen}
}

func TestThisComputer(t *testing.T) {
	b := box.New(t)
	Conform(t, Subject{local.At(b.Dirs()), request(t, b, settings.VM), []string{"Allower", "Publisher", "Resumer", "Snapshotter", "Forker"}})
}

func TestAServer(t *testing.T) {
	walls := []settings.Wall{settings.Process}
	if box.Slow {
		walls = append(walls, settings.VM)
	}
	for _, wall := range walls {
		t.Run(string(wall), func(t *testing.T) {
			b := box.New(t)
			sshd.Serve(t, b, wall)
			host := remote.Choose(sandbox.User{Dirs: b.Dirs()}, "vps")
			t.Cleanup(func() { _ = host.Close() })
			Conform(t, Subject{host, request(t, b, wall), []string{"Allower", "Publisher", "Resumer", "Snapshotter", "Tethered"}})
		})
	}
}

func TestAPod(t *testing.T) { ConformPods(t, pods.Start(t), "unused", settings.Defaults()) }
