//go:build linux && slow

// Package debian tests the images that take packages from Debian's mirror, and so keeps the real network.
package debian

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/image/debian"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/layers"
)

func TestMain(m *testing.M) { os.Exit(box.With(m.Run, bootstrap)) }

// system stands in for the layer of Debian's OCI image. It has systemd already, which is slow to install by emulation.
func system() string { return filepath.Join(box.Store(), "fixtures", debian.Suite+".tar") }

func bootstrap() error {
	if _, err := os.Stat(system()); err == nil {
		return nil
	}
	args := []string{"--mode=unshare", "--variant=apt", "--include=systemd,kmod,passwd", "--format=tar", `--aptopt=Acquire::Check-Valid-Until "false"`, debian.Suite, system() + ".new"}
	if mirrors := image.HostArchive(context.Background(), nil).Mirrors; len(mirrors) > 0 {
		args = append(args, mirrors[0])
	}
	if output, err := exec.Command("mmdebstrap", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("mmdebstrap: %w\n%s", err, output)
	}
	return os.Rename(system()+".new", system())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// save writes an image where the Box's jetable finds it as image.tar.
func save(t *testing.T, b *box.Box, arch string, contents ...[]byte) {
	t.Helper()
	if err := tarball.WriteToFile(filepath.Join(b.Project, "image.tar"), nil, layers.Image(arch, nil, contents...)); err != nil {
		t.Fatal(err)
	}
}

func TestAHostWithoutMmdebstrapBuildsInASandbox(t *testing.T) {
	b := box.New(t).Online()
	registry := layers.StartRegistry(t)
	registry.Login(b.Home)
	dockers := layers.Tar(layers.File("usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n"))
	reference := registry.Push("debian:"+debian.Suite, layers.Image(runtime.GOARCH, nil, must(os.ReadFile(system())), dockers))
	// Its PATH has nothing but QEMU, and so its mirror is the image's.
	bin := t.TempDir()
	b.Host("ln -s $(compgen -c qemu-system- | sort -u | xargs which) " + bin)
	b.Env = append(b.Env, "PATH="+bin, "XDG_DATA_HOME="+t.TempDir(), "JETABLE_DEBIAN_IMAGE="+reference)

	b.Must("image", "build", "--minimal")
	expect(t, b.Must("run", "--", "sh", "-ec", `sudo systemctl is-active multi-user.target; sudo -V | grep -c '^Sudo version'
		sudo modprobe nf_tables; grep -c '^nf_tables ' /proc/modules; test ! -e /usr/sbin/policy-rc.d`), "active\n1\n1")
}

func TestPackagesAndUpdates(t *testing.T) {
	b := box.New(t)
	b.OwnStore()
	// The image's only source is a folder, which has a newer version of one of its packages.
	b.Host(`mkdir -p root/repo; for p in tool:1 present:2; do
		name=${p%:*} version=${p#*:}
		mkdir -p $name/DEBIAN $name/opt; echo $p >$name/opt/$name
		printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: none\n' $name $version >$name/DEBIAN/control
		dpkg-deb -Zgzip --root-owner-group -b $name root/repo/$name.deb
		(cd root/repo; cat ../../$name/DEBIAN/control; echo Filename: ./$name.deb; echo Size: $(wc -c <$name.deb)
			echo SHA256: $(sha256sum <$name.deb | cut -c-64); echo) >>root/repo/Packages
	done
	mkdir -p root/etc/apt root/var/lib/dpkg/info; echo 'deb [trusted=yes] file:/repo ./' >root/etc/apt/sources.list
	(tar -xOf ` + system() + ` ./var/lib/dpkg/status; sed 's/Version: 2/Version: 1/' present/DEBIAN/control; echo Status: install ok installed) >root/var/lib/dpkg/status
	touch root/var/lib/dpkg/info/present.list; chmod -R a+rX root; tar -C root --owner 0 --group 0 -cf layer.tar .`)
	save(t, b, runtime.GOARCH, must(os.ReadFile(system())), []byte(b.Read("layer.tar")))
	b.Must("image", "pull", "image.tar", "small")
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), "image = 'small'\n[agents.mine]\ncommand = ['cat', '/opt/agent']\ninstall = 'cat /opt/present >/opt/agent || echo old >/opt/agent'\n")

	expect(t, b.Must("--agent", "mine"), "old")
	if update := b.Run("image", "update", "small"); update.Status != 0 || !strings.Contains(update.Stderr, "installing") || !strings.Contains(update.Stderr, "version 2") {
		t.Fatal(update)
	}
	if after := b.Run("--agent", "mine"); after.Stdout != "present:2\n" || strings.Contains(after.Stderr, "installing") {
		t.Error(after)
	}

	b.Write("jetable.toml", "packages = ['tool']\n")
	expect(t, b.Must("run", "--", "cat", "/opt/tool", "/opt/present"), "tool:1\npresent:2")
	if again := b.Run("run", "--", "true"); again.Status != 0 || again.Stderr != "" {
		t.Error("the second start made something again:", again)
	}
}

func TestAnArm64GuestBoots(t *testing.T) {
	b := box.New(t).Online()
	store := b.OwnStore()
	index := must(image.HostArchive(t.Context(), must(store.Get(image.DefaultName)).Mirrors.Apt).Index(t.Context(), "arm64"))
	var busybox []byte
	err := index.Files(t.Context(), "busybox-static", func(path string, content []byte) error {
		if strings.HasSuffix(path, "bin/busybox") {
			busybox = content
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	save(t, b, "arm64", layers.Busybox(busybox))
	guest := exec.Command("go", "build", "-o", box.Program()+"-guest-arm64", "github.com/jetable/jetable/cmd/jetable-guest")
	guest.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if output, err := guest.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	b.Write("input", "shared")
	result := b.Run("run", "--offline", "--image", "image.tar", "--", "sh", "-ec",
		`uname -m; cat /proc/device-tree/compatible | tr '\0' '\n'; cp input output; ! wget -q http://refused.test/`)
	if result.Status != 0 || strings.Contains(result.Stderr, "Each start will boot") || !strings.Contains(result.Stderr, "refused.test") {
		t.Fatal(result)
	}
	expect(t, result.Stdout, "aarch64\nlinux,dummy-virt\n")
	expect(t, b.Read("output"), "shared")
}
