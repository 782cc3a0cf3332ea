//go:build linux && platforms

package platforms

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wall/vm"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/debianroot"
)

func init() {
	for _, release := range debianroot.QEMUs {
		box.Also(release.Install)
	}
}

// on returns the same user's computer, with another QEMU.
func on(b *box.Box, release debianroot.QEMU) *box.Box {
	same := *b
	same.Env = append(slices.Clone(b.Env), release.Path())
	return &same
}

func TestEachQEMU(t *testing.T) {
	for _, release := range debianroot.QEMUs {
		t.Run(string(release), func(t *testing.T) {
			b := on(box.New(t), release)
			box.Holds(t, b.Must("doctor", "--self-test"), "ok    QEMU          version "+string(release), "ok    restore", "self-test passed")
			if r := b.Run("run", "--offline", "--", "true"); r.Status != 0 || r.Stderr != "" {
				t.Error("a start did more than restore:", r)
			}
			b.Must("run", "--offline", "--detach", "--name", "first", "--", "sleep", "infinity")
			defer b.Run("rm", "--force", "first", "copy")
			b.Must("exec", "first", "--", "sh", "-c", "echo remembered >/dev/shm/note")
			b.Must("fork", "first", "copy")
			box.Equal(t, b.Must("exec", "copy", "--", "cat", "/dev/shm/note"), "remembered")
			b.Must("snapshot", "copy", "one")
			b.Host(fmt.Sprintf("test -e %q/copy/snapshots/one/machine/memory/pages", b.Dirs().Sandboxes())) // or else QEMU had to read all the memory
		})
	}
}

func TestMemoryThatAnotherQEMUSaved(t *testing.T) {
	b := box.New(t)
	old, next := on(b, "7.2"), on(b, "11")
	const notes = "cat ~/disk; cat /dev/shm/memory || :"
	old.Must("run", "--offline", "--detach", "--keep", "--name", "kept", "--", "sleep", "infinity")
	defer b.Run("rm", "--force", "kept")
	old.Must("exec", "kept", "--", "sh", "-c", "echo disk >~/disk; echo memory >/dev/shm/memory")
	old.Must("stop", "--save", "kept")

	// Its firmware has another size, and its devices' queues are shorter.
	box.Holds(t, next.Run("start", "kept").Stderr, "booted from its disk", "`jetable restore kept saved-memory-1`")
	box.Equal(t, next.Must("exec", "kept", "--", "sh", "-c", notes+"; echo later >~/disk; echo newer >/dev/shm/memory"), "disk")
	next.Must("stop", "--save", "kept")

	// The same release, installed again, is another QEMU to jetable, and this one does load it.
	again, bin := *b, filepath.Join(debianroot.QEMU("11").Bin(), "../../again/bin")
	b.Host(fmt.Sprintf("mkdir -p %[2]q; cp %[1]q/* %[2]q", debianroot.QEMU("11").Bin(), bin))
	again.Env = append(slices.Clone(b.Env), "PATH="+bin+":"+os.Getenv("PATH"))
	if r := again.Run("start", "kept"); r.Status != 0 || r.Stderr != "" {
		t.Error(r)
	}
	box.Equal(t, again.Must("exec", "kept", "--", "sh", "-c", notes), "later\nnewer")
	again.Must("stop", "--force", "kept")

	old.Must("restore", "kept", "saved-memory-1")
	box.Equal(t, old.Must("exec", "kept", "--", "sh", "-c", notes), "disk\nmemory")
}

// Debian 13's firmware keeps its tables in the last 832 bytes of low memory, and each step here is smaller.
func TestAnInitramfsOfAnySizeBoots(t *testing.T) {
	b := box.New(t)
	clean, err := image.Store{Dir: b.Dirs().Images()}.Get(image.DefaultName)
	if err != nil {
		t.Fatal(err)
	}
	program := b.Read(box.Program() + "-guest")
	for i, release := range []debianroot.QEMU{"10.0", "11"} {
		t.Setenv("PATH", release.Bin()+":"+os.Getenv("PATH"))
		for padding := 256 * i; padding < 4096; padding += 512 {
			t.Run(fmt.Sprint(release, "+", padding), func(t *testing.T) {
				dir := t.TempDir()
				plan := vm.Plan{
					Shape: vm.Shape{Image: clean, CPUs: 1, Memory: vm.MinMemory, Disk: 2 * clean.Size},
					Dirs:  b.Dirs(), Accel: qemu.TCG, Guest: filepath.Join(dir, "guest"), UID: 1000, GID: 1000,
				}
				b.For(t).Write(plan.Guest, program+strings.Repeat("\x00", padding))
				m, err := vm.Boot(t.Context(), plan, dir, nil)
				if err != nil {
					t.Fatal(err)
				}
				m.Kill()
				<-m.Done()
			})
		}
	}
}
