//go:build linux

// Package lifecycle tests sandboxes that are kept, detached, saved, restored and forked, with real machines.
package lifecycle

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

// A user is a Box whose sandboxes are all removed when its test ends.
type user struct {
	*box.Box
	t *testing.T
}

func newUser(t *testing.T) user {
	u := user{box.New(t), t}
	t.Cleanup(func() {
		if names := strings.Fields(u.Must("ls", "-q")); len(names) > 0 {
			u.Run(append([]string{"rm", "--force"}, names...)...)
		}
		u.awaitNothingLeft()
	})
	return u
}

func (u user) run(name string, test func(user)) {
	u.t.Run(name, func(t *testing.T) { test(user{u.For(t), t}) })
}

// awaitNothingLeft waits until there is no sandbox folder, and no process that has the user's home or names their files.
func (u user) awaitNothingLeft() {
	u.t.Helper()
	box.Await(u.t, "every sandbox to vanish", func() bool {
		u.Must("ls")
		left, _ := filepath.Glob(u.folder("*"))
		arguments, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		environments, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range append(arguments, environments...) {
			if data, _ := os.ReadFile(file); strings.Contains(string(data), u.Home) {
				return false
			}
		}
		return len(left) == 0
	})
}

func (u user) folder(name string) string { return filepath.Join(u.Dirs().Sandboxes(), name) }

func (u user) sh(name, script string) string {
	u.t.Helper()
	return u.Must("exec", name, "--", "sh", "-ec", script)
}

func (u user) want(what, got, want string) {
	u.t.Helper()
	if got != want {
		u.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// expect runs jetable, and returns its standard error.
func (u user) expect(status int, stderr string, args ...string) string {
	u.t.Helper()
	r := u.Run(args...)
	if r.Status != status || !strings.Contains(r.Stderr, stderr) {
		u.t.Errorf("%q: want status %d and %q on standard error, got %v", args, status, stderr, r)
	}
	return r.Stderr
}

type listed struct {
	supervisor.Record
	State     string
	Snapshots []supervisor.Snapshot
}

// listed returns a sandbox's entry in `ls --json`, which is zero if there is none.
func (u user) listed(name string) listed {
	u.t.Helper()
	var all []listed
	if err := json.Unmarshal([]byte(u.Must("ls", "--json")), &all); err != nil {
		u.t.Fatal(err)
	}
	for _, s := range all {
		if s.Name == name {
			return s
		}
	}
	return listed{}
}

// signal fails for a process that is not listed, whose number would stand for the tests' own group.
func (u user) signal(pid int, signal syscall.Signal) {
	u.t.Helper()
	if pid <= 0 {
		u.t.Fatal("the sandbox is not running")
	}
	_ = syscall.Kill(pid, signal)
}

func (u user) awaitState(name, state string) {
	u.t.Helper()
	box.Await(u.t, name+" to be "+state, func() bool { return u.listed(name).State == state })
}

// diskUse counts the bytes that removing a sandbox would free.
func (u user) diskUse(name string) (total int64) {
	names := map[uint64]uint64{}
	_ = filepath.WalkDir(u.folder(name), func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			if names[stat.Ino]++; names[stat.Ino] == uint64(stat.Nlink) { //nolint:unconvert // it is narrower on arm64
				total += stat.Blocks * 512
			}
		}
		return nil
	})
	return total
}

// counter holds a number only in its memory. Each line on a pipe adds one, and it answers with the sum.
const counter = `rm -f /tmp/ask /tmp/answer; mkfifo /tmp/answer /tmp/ask; n=0
while read add </tmp/ask; do n=$((n+add)); echo "at $n"; echo $n >/tmp/answer; done`

// count is a script that adds $1 to the counter and prints it.
const count = `count() { until [ -p /tmp/ask ]; do sleep .1; done; echo $1 >/tmp/ask; read n </tmp/answer; echo $n; }; `

// advance moves a sandbox's counter, guest file and project file on together.
func (u user) advance(name, by string) {
	u.t.Helper()
	u.sh(name, count+"n=$(count "+by+"); echo $n >~/guest; echo $n >project")
}

// values returns those three as the sandbox sees them.
func (u user) values(name string) string {
	u.t.Helper()
	return u.sh(name, count+"read a <~/guest; read b <project; echo $(count 0) $a $b")
}
