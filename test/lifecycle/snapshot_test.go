//go:build linux

package lifecycle

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestSnapshots(t *testing.T) {
	u := newUser(t)
	u.Write("mine", "first\n")
	u.Write("doomed", "here\n")
	u.Host("git init -q")
	u.Must("run", "-d", "--keep", "--name", "box", "--", "sh", "-c", counter)
	u.advance("box", "1")
	u.sh("box", "echo one >.git/hooks/pre-commit")
	u.Must("snapshot", "box", "one")

	u.run("restore", func(u user) {
		u.advance("box", "1")
		u.sh("box", "echo guest >mine; rm doomed; mkdir new; echo x >new/file; echo two >.git/hooks/pre-commit")
		u.Write("mine", "the user's\n")
		u.want("before", u.values("box"), "2 2 2")

		u.expect(0, "kept mine", "restore", "box", "one")
		u.want("after", u.values("box"), "1 1 1")
		const look = "cat project mine doomed; test ! -e new"
		u.want("on the host", u.Host(look), "1\nthe user's\nhere")
		u.want("in the guest", u.sh("box", look+"; cat .git/hooks/pre-commit"), "1\nthe user's\nhere\none")
	})
	u.run("a restore can be taken back", func(u user) {
		u.Must("restore", "box", "before-restore-1")
		u.want("values", u.values("box"), "2 2 2")
		u.want("files", u.sh("box", "test ! -e doomed; cat new/file .git/hooks/pre-commit"), "x\ntwo")
		u.Must("restore", "box", "ONE")
		u.want("values", u.values("box"), "1 1 1")
	})
	u.run("forks diverge", func(u user) {
		u.Must("fork", "box", "left")
		u.Must("fork", "box", "right")
		u.advance("left", "10")
		u.advance("right", "20")
		seen := map[string]bool{}
		for name, want := range map[string]string{"box": "1 1 1", "left": "11 11 11", "right": "21 21 21"} {
			u.want(name, u.values(name), want)
			identity := strings.Fields(u.sh(name, "cat /proc/sys/kernel/hostname .git/hooks/pre-commit /etc/machine-id /proc/sys/kernel/random/uuid"))
			u.want("its name and held file", identity[0]+" "+identity[1], name+" one")
			seen[identity[2]], seen[identity[3]], seen[u.listed(name).Receipt] = true, true, true
		}
		if len(seen) != 9 {
			u.t.Errorf("some machine ids, random numbers or receipts are the same: %v", seen)
		}
		u.want("on the host", u.Read("project"), "1\n")
		if log := u.Must("logs", "left"); !strings.HasPrefix(log, "at 11") {
			u.t.Errorf("the fork's log is %q", log)
		}
		u.expect(0, "still works", "rm", "--force", "left", "right")
		u.Must("apply", "right", "--", "project")
		u.want("applied", u.Read("project"), "21\n")
		u.Write("project", "1\n")
	})
	u.run("a large disk is shared, not copied", func(u user) {
		for _, tag := range []string{"big", "bigger"} {
			u.sh("box", "dd if=/dev/zero of=$HOME/"+tag+" bs=1M count=70 oflag=direct 2>&1; echo "+tag+" >~/last")
			u.Must("snapshot", "box", tag)
			layers, _ := filepath.Glob(filepath.Join(u.folder("box"), "snapshots", tag, "machine/disk.*"))
			for _, layer := range layers {
				var stat syscall.Stat_t
				if syscall.Stat(layer, &stat) != nil || stat.Nlink == 1 && stat.Blocks*512 > 10e6 && !strings.HasSuffix(layer, ".0") {
					u.t.Errorf("%s is a copy of %d bytes", layer, stat.Blocks*512)
				}
			}
		}
		u.Must("restore", "box", "big")
		u.want("from the disk", u.sh("box", "test ! -e ~/bigger; dd if=$HOME/last iflag=direct status=none"), "big")
	})
	u.run("mistakes", func(u user) {
		u.expect(125, "choose another tag", "snapshot", "box", "one")
		u.expect(125, "cannot be used", "snapshot", "box", "../one")
		u.expect(125, "cannot be used", "restore", "box", "")
		u.expect(125, "has no snapshot", "restore", "box", "never")
		u.expect(125, "is running", "fork", "box", "box")
		u.expect(125, "no sandbox is named", "fork", "../box", "other")
		u.Must("snapshot", "--rm", "box", "bigger")
		u.expect(125, "has no snapshot", "snapshot", "--rm", "box", "bigger")
		var tags []string
		for _, s := range u.listed("box").Snapshots {
			tags = append(tags, s.Tag)
		}
		u.want("tags", strings.Join(tags, " "), "one before-restore-2 before-restore-3 big before-restore-4")
		u.want("values", u.values("box"), "1 1 1")
	})
}

// A throwaway sandbox shares its template's memory, and so is saved in another way.
func TestSnapshotOfAForegroundSandbox(t *testing.T) {
	u := newUser(t)
	terminal := u.Terminal(u.Command("shell", "--name", "front"))
	terminal.Type("n=1; echo ready $((n+1))\n")
	terminal.Expect("ready 2")
	u.Must("snapshot", "front", "safe")
	terminal.Type("n=5; touch made; echo now $((n+1))\n")
	terminal.Expect("now 6")
	u.expect(125, "without --keep", "stop", "--save", "front")
	u.expect(125, "foreground of another", "attach", "front")

	u.Must("restore", "front", "safe")
	terminal.Type("test -e made || echo back $((n+1)); exit\n")
	terminal.Expect("back 2")
	u.awaitNothingLeft()
}

// Whenever its supervisor dies, a sandbox can be taken to a state that it once had.
func TestKillingLeavesTheEarlierStateWhole(t *testing.T) {
	u := newUser(t)
	u.Must("run", "-d", "--keep", "--name", "box", "--", "sh", "-c", counter)
	u.advance("box", "1")
	start := time.Now()
	u.Must("snapshot", "box", "base")
	whole := time.Since(start)

	for i, c := range []struct {
		args []string
		// Either after a time, or when a file appears.
		after time.Duration
		file  string
	}{
		{args: []string{"snapshot", "box", "cut"}, after: whole / 2},
		{args: []string{"fork", "box", "copy"}, file: "../copy/machine/memory"},
		{args: []string{"restore", "box", "base"}, file: "work/*/machine/memory"},
		{args: []string{"restore", "box", "base"}, file: "work/*/disk.0"},
		{args: []string{"stop", "--save", "box"}, file: "work/*/state"},
	} {
		u.run(c.args[0]+strconv.Itoa(i), func(u user) {
			u.advance("box", "1")
			pid := u.listed("box").Supervisor
			command := u.Command(c.args...)
			if err := command.Start(); err != nil {
				u.t.Fatal(err)
			}
			done := make(chan error, 1)
			go func() { done <- command.Wait() }()
			for time.Sleep(c.after); c.file != "" && len(done) == 0; time.Sleep(200 * time.Microsecond) {
				if found, _ := filepath.Glob(filepath.Join(u.folder("box"), c.file)); len(found) > 0 {
					break
				}
			}
			u.signal(pid, syscall.SIGKILL)
			<-done
			box.Await(u.t, "the supervisor's end", func() bool { return u.listed("box").Supervisor != pid })

			if got := u.Read("project"); got != "1\n" && got != "2\n" {
				u.t.Errorf("the project's file has %q", got)
			}
			if u.listed("copy").Name != "" { // it was whole before the kill
				u.Must("start", "copy")
				u.want("the fork", u.values("copy"), "2 2 2")
				u.Must("rm", "--force", "copy")
			}
			u.Must("restore", "box", "base")
			u.Must("start", "box")
			u.want("values", u.values("box"), "1 1 1")
			if left, _ := os.ReadDir(filepath.Join(u.folder("box"), "work")); len(left) > 0 {
				u.t.Errorf("left behind: %v", left)
			}
		})
	}
}
