//go:build linux

// Package faults kills jetable's processes, fills the host's disk and cuts its power at random points of its
// commands, and lets hostile guests loose. The ordinary suite has a sample, and `make faults` the rest.
//
// The seed decides each fault's victim, its point as a share of the command's usual time, and the
// files at stake. No test here is parallel, since every process below this one counts as the current test's.
package faults

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/drive"
)

const sample = 7

var (
	faults = flag.Int("faults", sample, "the least number of faults that must strike")
	cuts   = flag.Int("cuts", 40, "the least number of power cuts and full drives, with the tag slow")
	seed   = flag.Uint64("seed", 1, "decides the faults")
)

func TestMain(m *testing.M) {
	// An orphan then becomes our child, whatever it is called.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		panic(err)
	}
	box.Main(m)
}

type process struct {
	pid  int
	name string
}

// below returns the processes that descend from pid and have not ended.
func below(pid int) (all []process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(word)
			p := process{pid: child}
			arguments, _ := os.ReadFile(p.file("cmdline"))
			if p.name, _, _ = strings.Cut(string(arguments), "\x00"); p.name != drive.ServerName && (p.status("Threads") > 1 || p.status("VmSize") > 0) {
				all = append(append(all, p), below(child)...)
			} else if p.name == "" && p.status("NSsid") != (process{pid: os.Getpid()}).status("NSsid") {
				// Nobody else waits for an orphaned supervisor or what it started, and thousands of them would make each fault late.
				_, _ = unix.Wait4(child, nil, unix.WNOHANG, nil)
			}
		}
	}
	return all
}

func processes() []process { return below(os.Getpid()) }

func (p process) file(name string) string { return fmt.Sprintf("/proc/%d/%s", p.pid, name) }

// status returns a number from the kernel's description of the process, or 0. Sizes are in KiB.
func (p process) status(field string) (n int) {
	text, _ := os.ReadFile(p.file("status"))
	if _, rest, ok := strings.Cut(string(text), "\n"+field+":"); ok {
		_, _ = fmt.Sscan(rest, &n)
	}
	return n
}

// awaitNothingLeft waits for every process to end, and checks that one listing clears up after them.
func awaitNothingLeft(t *testing.T, b *box.Box) {
	t.Helper()
	awaitProcesses(t, 0)
	listed := b.Must("ls", "-q")
	if left, _ := os.ReadDir(b.Dirs().Sandboxes()); len(left) > 0 || listed != "" {
		t.Fatalf("left behind: %v; listed: %q", left, listed)
	}
}

func awaitProcesses(t *testing.T, n int) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the processes are %v", processes())
		}
	}()
	box.Await(t, "orphans to end", func() bool { return len(processes()) <= n })
}

// killAll keeps a test that failed from failing the next.
func killAll() {
	for _, p := range processes() {
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
}
