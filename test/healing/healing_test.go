//go:build linux && slow

// Package healing tests starts under a QEMU that cannot restore, in one way or another.
package healing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

// faulty runs the real QEMU. A machine that is to be restored first gets the script in lib/fault, where a confined QEMU can read.
const faulty = `#!/bin/bash
case " $* " in *" -incoming "*) . "${0%%/*}/../lib/fault";; esac
exec %q "$@"
`

func TestAStartHealsItself(t *testing.T) {
	b := box.New(t)
	b.OwnStore()
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), "cpus = 1\nmemory = '512M'\noffline = true\n")
	b.Write("../qemu/bin/qemu-system-x86_64", fmt.Sprintf(faulty, b.Host("command -v qemu-system-x86_64")))
	b.Env = append(b.Env, "PATH="+b.Host("cd ../qemu/bin; chmod +x *; pwd")+":"+os.Getenv("PATH"))
	const saving, dropped, booting = "booting the image once", "it was dropped and the machine has booted", "each start boots"
	start := func(fault string, want ...string) {
		t.Helper()
		b.Write("../qemu/lib/fault", fault)
		r := b.Run("run", "--", "echo", "it ran")
		var said []string
		for _, text := range []string{saving, dropped, booting} {
			if strings.Contains(r.Stderr, text) {
				said = append(said, text)
			}
		}
		if r.Status != 0 || r.Stdout != "it ran\n" || fmt.Sprint(said) != fmt.Sprint(want) {
			t.Fatalf("want it to say %q: %v", want, r)
		}
	}

	start("", saving)
	start(`set -- "${@/socket,id=control,fd=5/null,id=control}"`, dropped) // the guest comes back, and hears nothing
	start("kill -ABRT $$", saving, dropped)
	start("kill -ABRT $$", booting)
	box.Holds(t, b.Must("doctor"), "ok    machine", "warn  restore", "install another release of QEMU")

	b.Write("../qemu/lib/fault", "")
	box.Holds(t, b.Must("doctor"), "ok    restore")
	start("")
}
