//go:build linux && slow

package machines

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

// importDisk builds a bootable disk, imports it as a qcow2 file, and returns the image's name.
func importDisk(t *testing.T, b *box.Box, flags ...string) string {
	tools, err := image.Store{Dir: b.Dirs().Images()}.Get(box.ToolsImage)
	script, _ := filepath.Abs("testdata/make-disk")
	if err != nil {
		t.Fatal(err)
	}
	dir, name := t.TempDir(), fmt.Sprint("imported-", os.Getpid())
	b.Host(fmt.Sprintf("cd %q; %q %q; qemu-img convert -O qcow2 disk.raw disk.qcow2", dir, script, tools.Disks()[0]))
	b.Must(append([]string{"image", "import", name, filepath.Join(dir, "disk.qcow2")}, flags...)...)
	t.Cleanup(func() { b.Must("image", "rm", name) })
	return name
}

func TestAnImportedDiskJoinsANetworkAsAPersistentMachine(t *testing.T) {
	outside := internet.InNamespace(t, filepath.Dir(box.Roots()))
	outside.Site("ok.test", internet.Text("fetched from outside"))
	forbidden := outside.Site("no.test", internet.Text("forbidden"))
	b := box.New(t)
	name := importDisk(t, b)

	b.Must("run", "--image", name, "--name", "other", "--memory", "256M", "--cpus", "1", "--keep", "-d",
		"--network", "lab", "--allow", "ok.test", "-p", "18081:80")
	t.Cleanup(func() { b.Must("rm", "-f", "other") })
	client := b.Start("--name", "client", "--network", "lab")
	client.Must(serve)
	awaitBoots := func(n int) {
		t.Helper()
		box.Await(t, "the imported system", func() bool { return strings.Count(b.Must("logs", "other"), "other system is up, by BIOS") == n })
	}
	awaitBoots(1)
	want(t, b.Must("logs", "other"), "SeaBIOS", "lease of 192.168.127.2 obtained")

	console := b.Terminal(b.Command("attach", "other"))
	console.Expect(`other system is up`)
	console.Type("wget -qO- http://client:8000 http://ok.test >/www/note; wget -qO- http://no.test\r")
	console.Expect(`403 Forbidden`)
	console.Type("\x1dd")
	console.Expect(`other goes on`)
	if forbidden.Arrivals() > 0 {
		t.Error("no.test was reached")
	}
	const note = "this is clientfetched from outside"
	want(t, client.Must(get+"other/note"), note)
	want(t, b.Host(get+"127.0.0.1:18081/note"), note)

	t.Run("it says that it runs no commands", func(t *testing.T) {
		for _, args := range [][]string{{"exec", "other", "--", "true"}, {"run", "--image", name, "--", "true"}, {"image", "edit", name, "--", "true"}} {
			if r := b.For(t).Run(args...); r.Status != 125 || !strings.Contains(r.Stderr, "imported disk") {
				t.Errorf("%q: %v", args, r)
			}
		}
	})

	// The note is only in memory until the system shuts down by the power button.
	b.Must("stop", "--save", "other")
	b.Must("start", "other")
	want(t, client.Must(get+"other/note"), note)
	b.Must("stop", "other")
	if r := client.Sh(get + "other/note"); r.Status != 7 {
		t.Errorf("while it is stopped: %v", r)
	}
	b.Must("start", "other")
	awaitBoots(2)
	want(t, client.Must(get+"other/note"), note)
}

func TestAnImportedDiskBootsByUEFIOnThisTerminal(t *testing.T) {
	b := box.New(t)
	name := importDisk(t, b, "--firmware", "uefi")
	console := b.Terminal(b.HostCommand("sh", "-c", `"$@"; echo "status $?"`, "sh", box.Program(), "run", "--image", name, "--memory", "256M", "--cpus", "1"))
	console.Expect(`other system is up, by UEFI`)
	console.Type("poweroff -f\r")
	console.Expect(`status 0`)
}
