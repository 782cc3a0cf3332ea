//go:build linux && slow

package lifecycle

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestMemoryGoesBackToTheHost(t *testing.T) {
	const size = 400 << 20
	for _, flag := range []string{"--keep=false", "--keep"} {
		t.Run(flag, func(t *testing.T) {
			u := newUser(t)
			u.Must("run", "-d", flag, "--name", "box", "--", "sleep", "600")
			stamp := func() string {
				return fmt.Sprint(u.base("box").ModTime(), u.base("box").Sys().(*syscall.Stat_t).Blocks)
			}
			untouched := stamp()

			u.sh("box", fmt.Sprintf("dd if=/dev/zero of=/dev/shm/big bs=1M count=%d 2>&1", size>>20))
			full := u.private("box")
			u.sh("box", "rm /dev/shm/big")
			box.Await(t, "the memory", func() bool { return u.private("box") < full-size>>21 })
			u.want("the template's memory", stamp(), untouched)
			u.want("the guest", u.sh("box", "dd if=/dev/zero of=/dev/shm/again bs=1M count=30 status=none; cmp -n 30M /dev/zero /dev/shm/again; echo well"), "well")
		})
	}
}

func TestDiskGoesBackToTheHost(t *testing.T) {
	const size = 2 << 30
	u := newUser(t)
	u.Must("run", "-d", "--keep", "--name", "box", "--", "sleep", "600")
	before := u.diskUse("box")
	u.sh("box", fmt.Sprintf("dd if=/dev/zero of=$HOME/big bs=8M count=%d oflag=direct 2>&1", size>>23))
	if grown := u.diskUse("box") - before; grown < size {
		t.Fatalf("the disk grew by only %d", grown)
	}
	u.sh("box", "rm ~/big")
	u.Must("stop", "box")
	if left := u.diskUse("box") - before; left > size/100 {
		t.Errorf("%d bytes were not given back", left)
	}
}
