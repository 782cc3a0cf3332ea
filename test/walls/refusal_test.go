//go:build linux

package walls

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestAWallThatCannotStartRunsNothing(t *testing.T) {
	for wall, c := range map[settings.Wall]struct{ program, remedy, install string }{
		settings.Process:   {"bwrap", `bwrap" flags=(unconfined) { userns, }`, "bubblewrap"},
		settings.GVisor:    {"runsc", `jetable" flags=(unconfined) { userns, }`, "runsc"},
		settings.Container: {"podman", "`podman run`", "podman"},
	} {
		t.Run(string(wall), func(t *testing.T) {
			b := behind(t, wall)
			b.Must("run", "--", "true")
			b.Host(`mkdir ../stubs; printf '#!/bin/sh\necho "setting up uid map: Permission denied" >&2; exit 1' >../stubs/` + c.program + "; chmod +x ../stubs/*")
			b.Env = append(b.Env, "PATH="+filepath.Join(b.Project, "../stubs")+":"+b.Host("echo $PATH"))
			refused(t, b.Run("run", "--", "touch", "marker"), "Permission denied", c.remedy)
			if r := b.Run("doctor"); r.Status != 125 || !strings.Contains(r.Stdout, "FAIL  "+string(wall)) || !strings.Contains(r.Stdout, c.remedy) {
				t.Error(r)
			}
			box.Equal(t, b.Host("ls -A"), "")
			b.Env = append(b.Env, "PATH="+b.Project)
			refused(t, b.Run("run", "--", "touch", "marker"), "apt-get install "+c.install)
		})
	}
}

func TestAskingForWhatAWallLacks(t *testing.T) {
	b := box.New(t)
	for flags, says := range map[string]string{
		"process --keep": "`keep`", "process --image tools": "`image`", "process --memory 1G": "vm or container",
		"gvisor --cpus 7": "`cpus`", "container --disk 10G": "`disk`",
		"process --readable /run": "sockets", "process --readable /": "of its own", "process --readable ../absent": "exists",
	} {
		refused(t, b.Run(strings.Fields("run --isolation "+flags+" -- true")...), says)
	}
	s := b.Start("--isolation", "process")
	if r := b.Run("snapshot", s.Name, "one"); r.Status != 125 {
		t.Error(r)
	}
}

func TestAProjectCannotWeakenItsWall(t *testing.T) {
	b := box.New(t)
	b.Write("jetable.toml", "isolation = 'process'\n")
	refused(t, b.Run("run", "--", "true"), "isolation", "trust")
}

func TestDoctorStartsEachWallWithoutAnImage(t *testing.T) {
	b := box.New(t)
	b.Env = append(b.Env, "XDG_DATA_HOME=")
	box.Holds(t, b.Run("doctor").Stdout, "--    image", "ok    gvisor", "ok    container", "ok    process")
	trees, _ := filepath.Glob(filepath.Join(b.Home, ".local/share/jetable/trees-v1/*"))
	if len(trees) != 1 || filepath.Base(trees[0]) != "work" {
		t.Error("it left", trees)
	}
}

func TestDoctorDoesNotPassAWallThatOnlyKnowsItsVersion(t *testing.T) {
	b := box.New(t)
	b.Host(`mkdir ../stubs; cd ../stubs
		printf '#!/bin/sh\ncase "$*" in *version) echo 1.0;; *) echo "no room to start" >&2; exit 1;; esac' >bwrap
		chmod +x bwrap; cp bwrap runsc; cp bwrap podman`)
	b.Env = append(b.Env, "XDG_DATA_HOME=", "PATH="+filepath.Join(b.Project, "../stubs")+":"+b.Host("echo $PATH"))
	said := b.Run("doctor").Stdout
	box.Holds(t, said, "--    gvisor        not available", "--    container     not available", "--    process       not available")
	if strings.Count(said, "no room to start") != 3 {
		t.Error(said)
	}
}
