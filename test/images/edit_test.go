//go:build linux && slow

package images

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestEditsAreVersions(t *testing.T) {
	b, store := newBox(t)
	b.Write("private", "the project's")
	b.Write(filepath.Join(b.Dirs().Config, "config.toml"), "secret = ['TOKEN@api.test']\nenv = ['PLAIN']\n")
	b.Env = append(b.Env, "TOKEN=real-token", "PLAIN=host-value")
	running := b.Start("--image", "small")
	look := func() string { return b.Must("run", "--image", "small", "--", "sh", "-c", "cat /kept 2>/dev/null; :") }

	fails(t, b.Run("image", "edit", "small", "--", "sudo", "sh", "-c", "echo dropped >/kept; exit 3"), 3, "small is as it was")
	expect(t, versions(t, b, "small"), "*1")
	b.Must("image", "edit", "small", "--", "sudo", "sh", "-ec", `test ! -e "$1"; echo "second$TOKEN$PLAIN" >>/kept`, "sh", b.Project)
	expect(t, versions(t, b, "small"), "1 *2")
	expect(t, look(), "second")

	b.Must("image", "rollback", "small")
	expect(t, look(), "")
	fails(t, b.Run("image", "rollback", "small"), 125, "no version before 1")
	fails(t, b.Run("image", "rollback", "small", "7"), 125, "no version 7")
	b.Must("image", "rollback", "small", "2")
	fails(t, b.Run("image", "rm", "small", "2"), 125, "the current one")
	b.Must("image", "rm", "small", "1")
	b.Must("gc", "--all")
	expect(t, versions(t, b, "small"), "*2")
	expect(t, look(), "second")

	b.Must("image", "rm", "small")
	fails(t, b.Run("run", "--image", "small", "--", "true"), 125, "no such image")
	if templates, _ := os.ReadDir(filepath.Join(store.Dir, "../templates/saved")); len(templates) > 0 {
		t.Error("left", templates)
	}
	expect(t, b.Must("exec", running.Name, "--", "sh", "-c", "test ! -e /kept && sudo sh -c 'echo 3 >/proc/sys/vm/drop_caches' && grep -c root /etc/passwd"), "1")
}

func TestAKilledEditChangesNothing(t *testing.T) {
	b, store := newBox(t)
	before := b.Host("cksum " + store.Dir + "/*/image.json " + store.Dir + "/names/*")
	for _, victim := range []string{"jetable", "supervisor", "machine"} {
		edit := b.Command("image", "edit", "small", "--", "sudo", "sh", "-c", "echo >/half; sync; hostname; sleep 1000")
		output, err := edit.StdoutPipe()
		if err == nil {
			err = edit.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		name, _ := bufio.NewReader(output).ReadString('\n')
		record, err := supervisor.ReadRecord(b.Dirs(), strings.TrimSpace(name))
		if err != nil {
			t.Fatal(err)
		}
		_ = syscall.Kill(map[string]int{"jetable": edit.Process.Pid, "supervisor": record.Supervisor, "machine": record.Machine}[victim], syscall.SIGKILL)
		if edit.Wait() == nil {
			t.Error("the edit succeeded without its", victim)
		}
		box.Await(t, "the sandbox to go", func() bool {
			_, err := supervisor.ReadRecord(b.Dirs(), record.Name)
			return err != nil
		})
		expect(t, b.Host("cksum "+store.Dir+"/*/image.json "+store.Dir+"/names/*"), before)
	}
}
