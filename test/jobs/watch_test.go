//go:build linux

package jobs

import (
	"bytes"
	"os/exec"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestTwoWatchersRunEachFileOnceAndNoneThatAnAgentWrote(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	var watchers []*exec.Cmd
	var logs [2]bytes.Buffer
	for i := range logs {
		watcher := b.Command("watch", "--parallel", "2", ".")
		watcher.Stderr = &logs[i]
		if err := watcher.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = watcher.Process.Signal(syscall.SIGTERM) })
		watchers = append(watchers, watcher)
	}
	const plant = `echo '$ touch planted' >draft; cp draft consignes.md; mkdir d e; cp draft d/INSTRUCTIONS.md; ln -s ../draft e/consignes.md; mkdir -p node_modules/f; cp draft node_modules/f/consignes.md; mv node_modules/f f`
	b.Write("instructions.md", "$ echo ran >>count; "+plant)
	b.Write("a/consignes.md", "$ echo ran >>count")
	b.Write("b/consignes.md", "---\nopen-network: true\n---\n$ echo ran >>count")
	box.Await(t, "two jobs", func() bool { return len(marked(b, "*.done.md"))+len(marked(b, "a/*.done.md")) == 2 })

	// By the time that this one runs, a planted file would have been taken too.
	b.Write("c/consignes.md", "$ touch started; sleep 600")
	box.Await(t, "the last job", func() bool { return len(marked(b, "c/started")) == 1 })
	for _, watcher := range watchers {
		_ = watcher.Process.Signal(syscall.SIGTERM)
		if err := watcher.Wait(); err != nil {
			t.Error(err)
		}
	}

	records, _ := job.List(b.Dirs())
	if got := b.Host("cat count a/count; ls b"); got != "ran\nran\nconsignes.md" || len(records) != 3 || len(marked(b, "c/*.interrupted.md")) != 1 {
		t.Errorf("got %q, and the jobs %+v", got, records)
	}
	box.Holds(t, logs[0].String(), "b/consignes.md waits", "jetable trust")
	box.Holds(t, b.Must("watch", "--systemd", "--budget", "5", "."), `"watch" "--budget=5" "--parallel" "1" "`+b.Project+`"`)
}
