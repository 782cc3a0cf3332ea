//go:build linux

package on

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

const awaitGo = "until [ -e go ]; do sleep 0.05; done"

// letGo ends awaitGo.
func (w *world) letGo() { w.server.Write(filepath.Join(w.copyOf(""), "go"), "") }

func TestAJobGoesOnWhenTheConnectionDrops(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	w.Write(filepath.Join(w.Home, ".shell/style.md"), "my own instructions\n")
	w.Write("instructions.md", "---\ncheck: test -s result\n---\n$ touch begun; "+awaitGo+"; rm go begun; cp ~/.shell/style.md result; echo fine >report.md\n")
	_, wait := w.background("job", "--on", "vps", "--name", "work")
	w.awaitCopy("begun")
	box.Holds(t, w.Host("ls"), ".running.md")
	box.Holds(t, w.Must("job", "--list", "--on", "vps"), "work", "running")
	w.sshd.Cut()
	if result := wait(); result.Status != 125 {
		t.Fatal(result)
	} else {
		box.Holds(t, result.Stderr, "work goes on; `jetable attach --on vps work`")
	}

	w.letGo()
	box.Await(t, "the job's end", func() bool { return strings.Contains(w.server.Must("job", "--list"), "done") })
	box.Holds(t, w.ends(0, "attach", "--on", "vps", "work").Stderr, "the check passed", "held report.md, result")
	box.Holds(t, w.Must("receipt", "--on", "vps"), "exit status 0")
	box.Holds(t, w.Must("logs", "work"), "the check passed")
	w.Must("apply", "--on", "vps")
	box.Equal(t, w.Read("result")+w.Read("report.md"), "my own instructions\nfine\n")
	box.Equal(t, w.Host("cat ~/notified"), "done "+w.Host(`ls "$PWD"/instructions.*.done.md`))
}

func TestJobsThatFailStopOrMakeABranch(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Write("task.md", "$ touch begun; sleep 600\n")
	box.Holds(t, w.ends(125, "job", "--on", "vps", "--read-only", "task.md").Stderr, "read-only")
	w.Read("task.md") // a fault that the server finds leaves it unclaimed

	command, wait := w.background("job", "--on", "vps", "task.md")
	w.awaitCopy("begun")
	must(t, command.Process.Signal(syscall.SIGINT))
	if result := wait(); result.Status != 130 {
		t.Fatal(result)
	}
	w.Host("ls task.*.stopped.md; git init -q; git commit -q --allow-empty -m first")

	w.Write("task.md", "$ echo x >made\n")
	name := w.Must("job", "--on", "vps", "-d", "--fresh", "--check", "false", "--tries", "1", "task.md")
	w.ends(1, "wait", "--on", "vps", name)
	w.Must("apply")
	box.Equal(t, w.Host("git show jetable/"+name+":made"), "x")
	w.lacks("made")
}

func TestAttachReturnsToAShell(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	first := w.Terminal(w.Command("shell", "--on", "vps", "--name", "desk"))
	first.Expect(`[$#] `)
	first.Type("kept=4; echo on the screen $((kept+1))\r")
	first.Expect("on the screen 5")
	w.sshd.Cut()
	first.Expect("desk goes on; `jetable attach --on vps desk`")

	second := w.Terminal(w.Command("attach", "--on", "vps", "desk"))
	second.Expect("on the screen 5")
	second.Resize(30, 100)
	second.Type("until [ \"$(stty size)\" = '30 100' ]; do sleep 0.05; done; echo resized $kept; sleep 600\r")
	second.Expect("resized 4")
	second.Type("\x1dd")
	second.Expect("desk goes on")

	command := w.Command("attach", "--on", "vps", "desk")
	third := w.Terminal(command)
	third.Expect("resized 4")
	third.Type("\x03")
	third.Expect(`project[$#] $`)
	third.Type("echo $kept >file; exit 3\r")
	third.Expect("held file")
	if _ = command.Wait(); command.ProcessState.ExitCode() != 3 {
		t.Error(command.ProcessState)
	}
	box.Holds(t, w.Must("logs", "--on", "vps", "desk"), "resized 4")
}

func TestClosingTheTerminalLeavesTheCommandRunning(t *testing.T) {
	w := newWorld(t, settings.Process)
	command, wait := w.background("run", "--on", "vps", "--name", "long", "--", "sh", "-c", "touch begun; "+awaitGo+"; echo late; exit 4")
	w.awaitCopy("begun")
	must(t, command.Process.Signal(syscall.SIGHUP))
	box.Holds(t, wait().Stderr, "long goes on")
	w.letGo()
	box.Await(t, "its end", func() bool { return w.server.Must("ls", "-q") == "" })
	box.Holds(t, w.ends(0, "ls", "--on", "vps").Stderr, "long has results on the server")
	box.Holds(t, w.ends(125, "attach", "long").Stderr, "long is on vps; add --on vps")
	box.Holds(t, w.ends(4, "attach", "--on", "vps", "long").Stderr, "long has ended", "held begun")
	box.Equal(t, w.Must("logs", "long"), "late")
}

// noise does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func TestACutUploadOrApplyLosesNothing(t *testing.T) {
	w := newWorld(t, settings.Process)
	const files, size = 160, 100_000 // a cut also loses what ssh has in flight, about 2 MB
	for i := range files {
		w.Write(fmt.Sprint("data/", i), noise(size))
	}
	w.Write("instructions.md", "$ for f in data/*; do head -c 100000 /dev/urandom >$f; done; sha256sum data/* >sums\n")
	before := tree.Take(t, w.Project)

	w.sshd.UpLimit.Store(files * size / 2)
	box.Holds(t, w.ends(125, "job", "--on", "vps").Stderr, "connection to vps was lost", "nothing was started")
	tree.Take(t, w.Project).Expect(t, before)
	w.sshd.UpLimit.Store(0)
	w.sshd.Up.Store(0)
	w.Must("job", "--on", "vps", "-d")
	if sent := w.sshd.Up.Load(); sent > files*size*3/4 {
		t.Errorf("the second try sent %d bytes of %d", sent, files*size)
	}
	box.Await(t, "the job's end", func() bool { return strings.Contains(w.server.Must("job", "--list"), "done") })

	before = tree.Take(t, w.Project)
	w.sshd.DownLimit.Store(w.sshd.Down.Load() + files*size/2)
	box.Holds(t, w.ends(125, "apply").Stderr, "connection to vps was lost", "none of your files was changed")
	tree.Take(t, w.Project).Expect(t, before)
	box.Equal(t, w.Must("diff", "--on", "local"), "")
	w.sshd.DownLimit.Store(0)
	w.Must("apply")
	box.Equal(t, w.Host("sha256sum --check sums | grep -c OK"), fmt.Sprint(files))
}

func TestASecondStartSendsUnderOnePercent(t *testing.T) {
	w := newWorld(t, settings.Process)
	const files, size = 7000, 400 // small files, for which the list of them weighs most
	for i := range files {
		w.Write(fmt.Sprintf("src/%d/file-%d.go", i/50, i), noise(size))
	}
	sent := func(script string) int64 {
		w.sshd.Up.Store(0)
		w.sh(script)
		return w.sshd.Up.Load()
	}
	first := sent("true")
	second := sent(fmt.Sprintf(`test "$(find . -type f | wc -l)" = %d`, files))
	must(t, os.Rename(filepath.Join(w.Project, "src/7"), filepath.Join(w.Project, "moved")))
	w.Write("src/0/file-0.go", "edited")
	third := sent("grep -q edited src/0/file-0.go; test -s moved/file-350.go -a ! -e src/7")
	t.Logf("of %d bytes: %d at first, %d unchanged, %d after an edit and a move", files*size, first, second, third)
	if first < files*size || second > files*size/100 || third > files*size/100 {
		t.Error("too much was sent")
	}
}
