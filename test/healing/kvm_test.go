//go:build linux && slow

package healing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// pretending runs the real QEMU, and has it emulate where it is asked for KVM, after the script in lib/kvm or lib/tcg.
// An emulated kernel has no kvm-clock, and must be told its counter's rate.
const pretending = `#!/bin/bash
case " $* " in *" -accel kvm "*) . "${0%%/*}/../lib/kvm";; *) . "${0%%/*}/../lib/tcg";; esac
set -- "${@/#kvm/tcg}"
set -- "${@/#quiet /quiet tsc_early_khz=2500000 clearcpuid=cx16 }"
exec %q "${@/#host,vmx=*/max,la57=off,erms=off,fsrm=off}"
`

func TestAFallBackToEmulation(t *testing.T) {
	b := box.New(t)
	b.OwnStore()
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), "cpus = 1\nmemory = '512M'\noffline = true\n")
	b.Write("../qemu/bin/qemu-system-x86_64", fmt.Sprintf(pretending, b.Host("command -v qemu-system-x86_64")))
	b.Env = append(b.Env, "PATH="+b.Host("cd ../qemu/bin; chmod +x *; pwd")+":"+os.Getenv("PATH"))
	b.Write("../cpuinfo", "flags\t: svm\n")
	// In a namespace of its own, the computer seems to have KVM. The real device is out of reach.
	const seeming = `mount --bind ../cpuinfo /proc/cpuinfo; mkdir -p ../dev; mount -t tmpfs none ../dev
		for name in null urandom kvm; do touch ../dev/$name; mount --bind /dev/${name/kvm/null} ../dev/$name; done
		ln -s /proc/self/fd ../dev/fd; mount --rbind ../dev /dev; exec "$@"`
	jetable := func(args ...string) string {
		t.Helper()
		r := b.Finish(b.HostCommand("unshare", append([]string{"--mount", "bash", "-ec", seeming, "-", box.Program()}, args...)...))
		if r.Status != 0 {
			t.Fatal(r)
		}
		return r.Stdout + r.Stderr
	}
	const emulated = "this machine is emulated, and slow: a guest did not boot with kvm"

	b.Write("../qemu/lib/tcg", "")
	b.Write("../qemu/lib/kvm", `set -- "$@" -S`) // its processors never run
	for range 2 {
		box.Holds(t, jetable("run", "--", "true"), emulated)
	}

	// With a new QEMU it is tried again. It works, on a computer so busy that no machine answers within the head start.
	b.Host("touch ../qemu/bin/*")
	for accel, seconds := range map[string]string{"kvm": "35", "tcg": "350"} { // emulation takes ten times as long
		b.Write("../qemu/lib/"+accel, `[[ " $* " == *" -incoming "* || " $* " != *" -kernel "* ]] || read -rt `+seconds+` <> <(:)`)
	}
	if said := jetable("run", "--", "true"); strings.Contains(said, "emulated") {
		t.Error(said)
	}
	box.Holds(t, jetable("doctor"), "ok    speed         hardware virtualisation (kvm)")
}
