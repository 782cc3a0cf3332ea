//go:build linux

package walls

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

const containers = "podman ps --all --quiet --filter label=jetable"

func TestAContainerIsLimitedAndRemoved(t *testing.T) {
	b := behind(t, settings.Container)
	s := b.Start("--memory", "256M", "--cpus", "1")
	box.Equal(t, b.Host("podman inspect --format '{{.HostConfig.Privileged}} {{.HostConfig.NetworkMode}} {{len .Mounts}}' $("+containers+")"), "false none 3")
	powerless(t, s)
	box.Equal(t, s.Must(`cd /sys/fs/cgroup; cat pids.max pids/pids.max cpu.max cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1`), "4096\n100000")
	if r := s.Sh(`perl -e '$x = "x" x shift' 400000000`); r.Status != 137 {
		t.Errorf("memory is not limited: %v", r)
	}
	s.Stop()
	box.Equal(t, b.Host(containers), "")

	s = b.Start()
	kill(t, s, s.Supervisor)
	box.Await(t, "the container's removal", func() bool { return b.Host(containers) == "" })
}

// The engine here is Podman under another name, and without its limits.
func TestAnEngineThatDropsALimitIsRefused(t *testing.T) {
	b := behind(t, settings.Container)
	b.Write("../podman-lax", "#!/bin/bash\nexec podman \"${@/#4096/-1}\"\n")
	chosen := filepath.Join(b.Dirs().Config, "config.toml")
	b.Write(chosen, "engine = '"+b.Host("chmod +x ../podman-lax; realpath ../podman-lax")+"'\n"+b.Read(chosen))
	refused(t, b.Run("run", "--", "true"), "did not limit the container's processes")
	b.Env = append(b.Env, "XDG_DATA_HOME=")
	box.Holds(t, b.Run("doctor").Stdout, "FAIL  container", "did not limit the container's processes")
}

// Podman under another name is taken for Docker, which runs only what it has imported.
func TestDoctorLeavesNoImageWithAnEngine(t *testing.T) {
	b := box.New(t)
	b.Write("../engine", "#!/bin/sh\nexec podman \"$@\"\n")
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), "engine = '"+b.Host("chmod +x ../engine; realpath ../engine")+"'\n")
	b.Env = append(b.Env, "XDG_DATA_HOME=")
	box.Holds(t, b.Run("doctor").Stdout, "ok    container")
	box.Equal(t, b.Host("podman images --format '{{.Tag}}' | sed -n /^empty-/p"), "")
}

func TestAShareWithTheEnginesSocketIsRefused(t *testing.T) {
	b := behind(t, settings.Container)
	t.Chdir(b.Project)
	listener, err := net.Listen("unix", "engine.sock")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	b.Env = append(b.Env, "DOCKER_HOST=unix://"+filepath.Join(b.Project, "engine.sock"))
	refused(t, b.Run("run", "--", "true"), "socket of a container engine")
}

func TestGVisorHasItsOwnKernelAndKeepsNothing(t *testing.T) {
	b := behind(t, settings.GVisor)
	s := b.Start()
	box.Holds(t, strings.ToLower(s.Must("dmesg; sudo touch /usr/bin/new")), "gvisor")
	kill(t, s, s.Supervisor)
	b.Must("run", "--", "test", "!", "-e", "/usr/bin/new")
}
