//go:build linux

package images

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/layers"
)

func TestAnImageFromARegistryRuns(t *testing.T) {
	b := box.New(t)
	b.OwnStore()
	outside := t.TempDir()
	owned := layers.File("owned", "")
	owned.Uid, owned.Gid, owned.Mode = 100123, 7, 0o4750
	// CAP_DAC_OVERRIDE, permitted and effective, shows that the kernel reads the attribute.
	program, err := os.ReadFile("/bin/busybox")
	if err != nil {
		t.Fatal(err)
	}
	capable := layers.File("capable/cat", string(program))
	capable.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": "\x01\x00\x00\x02\x02" + strings.Repeat("\x00", 15)}
	registry := layers.StartRegistry(t)
	reference := registry.Push("team/tools:1", busybox(t, []string{"GREETING=hello there", "HOME=/root", "PATH=/opt:/usr/bin:/bin"},
		layers.Tar(owned, capable, layers.File("gone", ""), layers.File("opt/old", ""), layers.File("usr/lib/systemd/systemd", "no init")),
		layers.Tar(layers.File(".wh.gone", ""), layers.File("opt/.wh..wh..opq", ""), layers.File("opt/tool", "#!/bin/sh\necho tool"),
			layers.Symlink("out", outside), layers.File("out/through", ""), layers.File("../../.."+outside+"/dots", ""))))

	fails(t, b.Run("run", "--image", reference, "--", "true"), 125, "docker login "+registry.Address)
	registry.Login(b.Home)
	fails(t, b.Run("run", "--image", reference+"x", "--", "true"), 125, "no such image")

	b.Write("input", "shared")
	s := b.Start("--image", reference)
	for script, want := range map[string]string{
		`echo "$GREETING $HOME $(id -un)"; tool`:                      "hello there /home/agent agent\ntool",
		"ls /opt; ls /gone 2>/dev/null || echo removed":               "tool\nremoved",
		"stat -c '%u %g %a' /owned /tmp":                              "100123 7 4750\n0 0 1777",
		"/capable/cat /proc/self/status | grep CapEff":                "CapEff:\t0000000000000002",
		"sudo -E X=1 sh -c 'echo $(id -u) $(id -g) $X'":               "0 0 1",
		"cat input >output; cat output":                               "shared",
		"df -m / | awk 'NR == 2 { print ($4 > 35000) }'":              "1",
		"cd; mkdir d; cd d; seq 600 | xargs touch; sync; ls | wc -l":  "600",
		"sudo dmesg | grep -ci 'ext4.*\\(error\\|warning\\)' || true": "0",
	} {
		expect(t, b.Must("exec", s.Name, "--", "sh", "-ec", script), want)
	}
	expect(t, b.Read("output"), "shared")
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Error("a layer wrote", left)
	}

	fails(t, b.Run("image", "pull", reference), 0, "is up to date")
	registry.Push("team/tools:1", busybox(t, nil))
	fails(t, b.Run("image", "pull", reference), 0, "version 2")
	b.Must("image", "rollback", reference)
	registry.Stop()
	expect(t, b.Must("run", "--image", reference, "--", "tool"), "tool")
}

// A sandbox can write an archive in its project, and the next start reads it.
func TestAChangedArchiveOpensNoHost(t *testing.T) {
	b := box.New(t)
	store := b.OwnStore()
	for _, sources := range []string{"deb http://first.test/debian trixie main\n", "deb http://first.test/debian trixie main\ndeb http://second.test/ x main\n"} {
		if err := tarball.WriteToFile(b.Project+"/app.tar", nil, busybox(t, nil, layers.Tar(layers.File("etc/apt/sources.list", sources)))); err != nil {
			t.Fatal(err)
		}
		fails(t, b.Run("run", "--image", "app.tar", "--disk", "64M", "--", "true"), 125, "unpacking", "does not fit") // and so need not boot
		found, err := store.Get(b.Project + "/app.tar")
		if err != nil {
			t.Fatal(err)
		}
		expect(t, strings.Join(found.Mirrors.Apt, " "), "http://first.test/debian")
	}
}
