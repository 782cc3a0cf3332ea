//go:build linux && platforms

package platforms

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/debianroot"
	"github.com/jetable/jetable/test/fixture/layers"
)

// armImage is Debian 13 for arm64, with QEMU and what the self-test runs. Its packages are unpacked, and not set up.
const armImage = "arm64"

func init() { box.Also(debianroot.QEMU("11").Install, needARM) }

func needARM() error {
	for _, name := range []string{"jetable", "jetable-guest"} {
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", filepath.Join(filepath.Dir(box.Program()), name+"-arm64"), "../../cmd/"+name)
		build.Env = append(os.Environ(), "GOARCH=arm64")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
	}
	if _, err := (image.Store{Dir: filepath.Join(box.Store(), "jetable/images")}).Get(armImage); err == nil {
		return nil
	}
	files, archive := filepath.Join(box.Store(), "arm64.tar"), filepath.Join(box.Store(), "arm64-image.tar")
	defer os.Remove(files)
	defer os.Remove(archive)
	if err := debianroot.Extract(files, "trixie", "arm64", "qemu-system-arm", "bash", "dash", "coreutils", "util-linux", "grep", "tar", "curl"); err != nil {
		return err
	}
	layer, err := os.ReadFile(files)
	if err != nil {
		return err
	}
	merged := layers.Tar(layers.Symlink("bin", "usr/bin"), layers.Symlink("lib", "usr/lib"), layers.Dir("tmp"), layers.Dir("root"))
	if err := tarball.WriteToFile(archive, nil, layers.Image("arm64", nil, layer, merged)); err != nil {
		return err
	}
	return box.Ran("image", "pull", archive, armImage)()
}

// withEL2 runs a QEMU whose arm64 machines can have a KVM of their own.
const withEL2 = `#!/bin/bash
exec %q "${@/#virt,/virt,virtualization=on,}"
`

func TestAnARM64Host(t *testing.T) {
	const release = debianroot.QEMU("11")
	b := box.New(t)
	bin := filepath.Join(release.Bin(), "../../el2/bin") // within its reach
	b.Write(filepath.Join(bin, "qemu-system-aarch64"), fmt.Sprintf(withEL2, filepath.Join(release.Bin(), "qemu-system-aarch64")))
	b.Host("chmod +x " + bin + "/*")
	b.Env = append(b.Env, "PATH="+bin+":"+os.Getenv("PATH"))

	store := image.Store{Dir: b.Dirs().Images()}
	arm, err := store.Get(armImage)
	if err != nil {
		t.Fatal(err)
	}
	c := &computer{outer: b, name: b.Start("--offline", "--image", armImage, "--memory", "4G", "--cpus", "1").Name, t: t}
	c.root(`echo user:x:2000:2000::/home/user:/bin/sh >>/etc/passwd; echo user:x:2000: >>/etc/group
		mkdir -p /usr/local/bin /home/user/project; chown -R user:user /home/user; chmod 1777 /tmp; chmod 666 /dev/kvm`)
	c.copyIn(c.asRoot("cd /usr/local/bin; tar -x; mv jetable-arm64 jetable"), filepath.Dir(box.Program()), "jetable-arm64", "jetable-guest-arm64")
	c.copyIn(c.asUser(`mkdir -p ~/.local/share/jetable/images; cd "$_"; tar -x; names=$(<names/arm64.json); echo "${names//arm64/default}" >names/default.json`),
		store.Dir, arm.ID, "names/arm64.json")

	box.Holds(t, c.user("jetable doctor --self-test"), "ok    restore", "self-test passed", "linux/arm64, accelerator kvm")
	box.Holds(t, c.root(offered), "/dev/kvm", "armv8")
	box.Equal(t, c.user("jetable run --offline -- bash -ec '"+offered+"'"), "")
}
