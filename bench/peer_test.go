//go:build linux

package bench

import (
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/box"
)

// A bare machine is the default image, booted with no share and no gateway, to
// which a benchmark adds the devices that jetable is compared with.
type bare struct {
	*vm.Machine
	t testing.TB
}

// bootBare boots one. adjust, which may be nil, changes its hardware.
func bootBare(t testing.TB, adjust func(*qemu.Config)) bare {
	d, defaults := box.New(t).Dirs(), settings.Defaults()
	base, err := image.Store{Dir: d.Images()}.Get(image.DefaultName)
	if err != nil {
		t.Fatal(err)
	}
	accel, _ := vm.Accelerator(d, runtime.GOARCH)
	plan := vm.Plan{
		Shape: vm.Shape{Image: base, CPUs: defaults.CPUs, Memory: int64(defaults.Memory), Disk: int64(defaults.Disk)},
		Dirs:  d, Accel: accel, Guest: filepath.Join(filepath.Dir(box.Program()), "jetable-guest"),
		UID: max(os.Getuid(), 1000), GID: max(os.Getgid(), 1000),
	}
	m, err := vm.Boot(t.Context(), plan, t.TempDir(), adjust)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Kill)
	go func() { _, _ = io.Copy(io.Discard, m.Network) }()
	setup := wire.Setup{Time: time.Now(), Entropy: []byte(rand.Text()), HostName: "bare", MachineID: strings.Repeat("1", 32)}
	if err := m.Guest.Call(t.Context(), wire.Request{Setup: &setup}); err != nil {
		t.Fatal(err)
	}
	return bare{m, t}
}

// Must runs a shell script as the guest's user, and returns its output without the last newline.
func (m bare) Must(script string) string {
	m.t.Helper()
	stream, err := m.Guest.Open(m.t.Context(), wire.Request{Exec: &wire.Exec{ID: rand.Text(), Args: []string{"bash", "-ec", script}}})
	if err != nil {
		m.t.Fatal(err)
	}
	defer stream.Close()
	outputs := map[wire.Kind]string{}
	for outputs[wire.Exit] == "" {
		kind, data, err := wire.ReadFrame(stream, wire.MaxFrame)
		if err != nil {
			m.t.Fatal(err)
		}
		outputs[kind] += string(data)
	}
	if outputs[wire.Exit] != "\x00" {
		m.t.Fatalf("%s: %s", script, outputs[wire.Stderr])
	}
	return strings.TrimSuffix(outputs[wire.Stdout], "\n")
}

// peerProgram is one that npmPeer has installed.
func peerProgram(name string) string {
	return filepath.Join(box.Store(), "peers/node_modules/.bin", name)
}

func npmPeer(program, name string) box.Need {
	return func() error {
		if _, err := os.Stat(peerProgram(program)); err == nil {
			return nil
		}
		install := exec.Command("npm", "install", "--prefix", filepath.Join(box.Store(), "peers"), name)
		install.Stdout, install.Stderr = os.Stderr, os.Stderr
		return install.Run()
	}
}
