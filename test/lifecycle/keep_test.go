//go:build linux

package lifecycle

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestKeptSandbox(t *testing.T) {
	const value = "value-that-must-not-be-stored"
	outside := internet.InNamespace(t, filepath.Dir(box.Roots()))
	outside.Site("api.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.Header.Get("Authorization") == "Bearer "+value)
	}))
	const call = `curl -sS -H "Authorization: Bearer $TOKEN" https://api.test/`

	u := newUser(t)
	without := slices.Clone(u.Env)
	u.Env = append(u.Env, "TOKEN="+value)
	u.Must("run", "-d", "--keep", "--name", "Kept", "--secret", "TOKEN@api.test", "--", "sh", "-c", counter)
	u.advance("kept", "1")
	identity := u.sh("kept", "cat /etc/machine-id")
	clockIsRight := func(u user) bool {
		before := time.Now().Unix()
		guest, _ := strconv.ParseInt(u.sh("kept", "date +%s"), 10, 64)
		return before-2 <= guest && guest <= time.Now().Unix()+2
	}

	u.run("it needs nothing from the store, but the memory that it has open", func(u user) {
		if line := regexp.MustCompile(`mem-path=[^,]+`).ReplaceAllString(u.Read(u.process("kept")+"cmdline"), ""); strings.Contains(line, u.Dirs().Data) {
			u.t.Errorf("QEMU uses the store: %q", line)
		}
	})
	u.run("the clock is set after the host has slept", func(u user) {
		u.Must("exec", "--root", "kept", "--", "date", "-s", "-2 minutes")
		s := u.listed("kept")
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
			u.signal(s.Machine, signal)
			u.signal(s.Supervisor, signal)
			time.Sleep(map[bool]time.Duration{true: 4 * time.Second}[signal == syscall.SIGSTOP])
		}
		box.Await(u.t, "the clock", func() bool { return clockIsRight(u) })
		u.want("TLS and the share", u.sh("kept", "cat project; "+call), "1\ntrue")
	})
	u.run("saved", func(u user) {
		u.Must("exec", "--root", "kept", "--", "date", "-s", "-30 days")
		u.Must("stop", "--save", "kept")
		u.want("state", u.listed("kept").State, "saved")
		u.Host("! grep -rlF " + value + " " + u.Home)
		u.Write("project", "edited\n")

		bare := *u.Box
		bare.Env = without
		user{&bare, u.t}.expect(125, "TOKEN", "start", "kept")

		u.Host("mv " + u.Project + " " + u.Project + "-moved; ln -s " + u.Project + "-moved " + u.Project)
		u.expect(125, "is now a link", "start", "kept")
		u.Host("rm " + u.Project + "; mv " + u.Project + "-moved " + u.Project)

		u.want("woken by a command", u.values("kept"), "1 1 edited")
		u.want("TLS and the secret", u.sh("kept", call), "true")
		if !clockIsRight(u) {
			u.t.Error("the clock is that of the saved machine")
		}
	})
	if box.Slow { // each boots the machine
		u.run("after a power cut and an upgrade", func(u user) {
			u.advance("kept", "1")
			u.Must("stop", "--save", "kept")
			header := filepath.Join(u.folder("kept"), "machine/memory/memory.json")
			other := strings.Replace(u.Read(header), `"needs": "`, `"needs": "other `, 1)
			u.Write(header, other)
			u.expect(0, "booted from its disk; its processes are kept in the snapshot saved-memory-1", "start", "kept")
			u.want("the memory that is kept", u.Host("cat "+u.folder("kept")+"/snapshots/*/machine/memory/memory.json")+"\n", other)
			box.Await(u.t, "the command to run again", func() bool { return u.sh("kept", "find /tmp -maxdepth 1 -name ask -newer /proc/1") != "" })
			u.want("the command is new, and the files are not", u.values("kept"), "0 2 2")
			u.want("identity", u.sh("kept", "cat /etc/machine-id"), identity)
		})
		u.run("stopped", func(u user) {
			u.expect(125, "is running", "rm", "kept")
			u.sh("kept", "echo unsynced >~/guest")
			u.Must("stop", "kept")
			u.want("state", u.listed("kept").State, "stopped")
			u.expect(125, "`jetable start kept`", "exec", "kept", "--", "true")
			u.expect(125, "is kept", "run", "--name", "kept", "--", "true")
			u.expect(143, "was stopped", "wait", "kept")
			u.Must("start", "kept")
			u.want("after a clean shutdown", u.sh("kept", "cat ~/guest; sudo dmesg | grep -c 'recovery complete' || :; "+call), "unsynced\n0\ntrue")
		})
	}
	u.run("its processes die with the host, and it does not", func(u user) {
		u.signal(u.listed("kept").Supervisor, syscall.SIGKILL)
		u.awaitState("kept", "stopped")
		u.Must("rm", "kept")
		u.awaitNothingLeft()
		u.Must("run", "--name", "kept", "--", "true")
	})
}

func TestIdleSandboxIsSaved(t *testing.T) {
	u := newUser(t)
	u.Must("run", "-d", "--keep", "--idle", "2s", "--name", "idle", "--", "sh", "-c", counter)
	u.advance("idle", "7")
	u.sh("idle", "sleep 3")
	u.awaitState("idle", "saved")
	u.want("values", u.values("idle"), "7 7 7")
}

func TestBusyPortLeavesNothing(t *testing.T) {
	u := newUser(t)
	u.Must("run", "-d", "--name", "first", "-p", "18099:80", "--", "sleep", "600")
	u.expect(125, "18099", "run", "-d", "--keep", "--name", "second", "-p", "18099:80", "--", "sleep", "600")
	u.want("sandboxes", u.Must("ls", "-q"), "first")
	u.Must("stop", "first")
	u.awaitNothingLeft()
}

func TestKillingJetableWhileItStartsAndRemovesAKeptSandbox(t *testing.T) {
	u := newUser(t)
	start := []string{"run", "-d", "--keep", "--name", "same", "--", "sleep", "600"}
	for _, file := range []string{"lock", "machine/disk.0", "socket"} {
		for _, args := range [][]string{start, {"rm", "--force", "same"}} {
			command := u.Command(args...)
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			done := make(chan error, 1)
			go func() { done <- command.Wait() }()
			for len(done) == 0 && u.has(filepath.Join(u.folder("same"), file)) != (args[0] == "run") {
				time.Sleep(time.Millisecond)
			}
			_ = command.Process.Kill()
			<-done
		}
		box.Await(t, "its removal", func() bool {
			u.Run("rm", "--force", "same")
			u.Must("ls")
			return !u.has(u.folder("same"))
		})
		u.awaitNothingLeft()
	}
}

func (user) has(path string) bool { return syscall.Access(path, 0) == nil }
