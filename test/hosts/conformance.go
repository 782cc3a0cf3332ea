//go:build linux

// Package hosts holds what every sandbox.Host must do, and tests this computer, a server and pods
// against that. It also tests the Go package on the first two.
package hosts

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/transfer"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/box"
)

// A Subject is a host under test.
type Subject struct {
	Host    sandbox.Host
	Request sandbox.Request
	// Offers names the optional interfaces that its sandboxes have.
	Offers []string
}

// A trial is one sandbox of a Subject, in one subtest.
type trial struct {
	Subject
	*testing.T
	s sandbox.Sandbox
}

// Conform starts one sandbox, uses it in every way, and removes it.
func Conform(t *testing.T, subject Subject) {
	s, err := subject.Host.Start(t.Context(), subject.Request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = s.Remove(context.Background(), true), s.Close() }) // unless the last step has
	for _, step := range []struct {
		name string
		run  func(trial)
	}{
		{"it is listed and found", trial.found},
		{"streams and status", trial.streams},
		{"a program that is missing", trial.missing},
		{"signals", trial.signals},
		{"a terminal", trial.terminal},
		{"files", trial.files},
		{"ports", trial.ports},
		{"optional interfaces", trial.optional},
		{"snapshots", trial.snapshots},
		{"save and wake", trial.save},
		{"stop and remove", trial.end},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(trial{subject, t, s}) })
	}
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func script(text string) sandbox.Command {
	return sandbox.Command{Exec: wire.Exec{Args: []string{"sh", "-ec", text}}}
}

// sh runs a script that must succeed, and returns its output.
func (t trial) sh(text string) string {
	t.Helper()
	var output strings.Builder
	c := script(text)
	c.Stdout, c.Stderr = &output, &output
	if status, err := sandbox.Run(t.Context(), t.s, c); status != 0 || err != nil {
		t.Fatalf("%s: status %d, %v: %s", text, status, err, &output)
	}
	return strings.TrimSpace(output.String())
}

func (t trial) wantState(want sandbox.State) {
	t.Helper()
	if info, err := t.s.Inspect(t.Context()); err != nil || info.State != want {
		t.Errorf("it is %s, and should be %s: %v", info.State, want, err)
	}
}

// listed returns its state in its host's list, or Gone.
func (t trial) listed() sandbox.State {
	all, err := t.Host.List(t.Context())
	t.must(err)
	if i := slices.IndexFunc(all, func(s sandbox.Info) bool { return s.Name == t.s.Record().Name }); i >= 0 {
		return all[i].State
	}
	return sandbox.Gone
}

func (t trial) found() {
	t.wantState(sandbox.Running)
	box.Equal(t, string(t.listed()), string(sandbox.Running))
	t.sh("echo same >/tmp/mark")
	var err error
	t.s, err = t.Host.Open(t.Context(), t.s.Record().Name)
	t.must(err)
	box.Equal(t, t.sh("cat /tmp/mark"), "same")
	t.must(t.s.Close()) // which is not the handle that started it, and so ends nothing
	for _, name := range []string{"nobody", "../nobody"} {
		if _, err := t.Host.Open(t.Context(), name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("opening %s: %v", name, err)
		}
	}
}

func (t trial) streams() {
	var stdout, stderr strings.Builder
	input := strings.Repeat(rand.Text(), 10_000)
	c := script(`cat; echo "$WORD $PWD" >&2; exit 3`)
	c.Env, c.Dir, c.Stdin, c.Stdout, c.Stderr = []string{"WORD=in"}, "/usr", strings.NewReader(input), &stdout, &stderr
	if status, err := sandbox.Run(t.Context(), t.s, c); status != 3 || err != nil || stdout.String() != input || stderr.String() != "in /usr\n" {
		t.Errorf("status %d, %v, %d bytes of %d, and %q", status, err, stdout.Len(), len(input), &stderr)
	}
}

func (t trial) missing() {
	_, err := sandbox.Exec(t.Context(), t.s, sandbox.Command{Exec: wire.Exec{Args: []string{"no-such-program"}}})
	if refusal, ok := errors.AsType[*wire.Refusal](err); !ok || refusal.Status != 127 {
		t.Error(err)
	}
}

// onOutput collects a command's output, and calls then after the first of it.
type onOutput struct {
	text string
	then func()
}

func (o *onOutput) Write(p []byte) (int, error) {
	if o.text += string(p); len(o.text) == len(p) {
		o.then()
	}
	return len(p), nil
}

// whenReady runs a command, has act do something to it once it has printed, and returns its status and output.
func (t trial) whenReady(c sandbox.Command, act func(*sandbox.Process) error) (int, string) {
	var p *sandbox.Process
	output := &onOutput{then: func() { t.must(act(p)) }}
	c.Stdout = output
	p, err := sandbox.Exec(t.Context(), t.s, c)
	t.must(err)
	status, err := p.Wait(t.Context())
	t.must(err)
	return status, output.text
}

func (t trial) signals() {
	if status, _ := t.whenReady(script("echo; exec sleep 1d"), func(p *sandbox.Process) error { return p.Signal(t.Context(), syscall.SIGTERM) }); status != 143 {
		t.Errorf("status %d", status)
	}
}

func (t trial) terminal() {
	c := script(`stty size <&1; exec 3>&1; until test "$(stty size <&3)" = '40 100'; do sleep 0.05; done; echo resized`)
	c.Terminal = &wire.Terminal{Size: wire.Size{Rows: 30, Cols: 90}}
	_, output := t.whenReady(c, func(p *sandbox.Process) error { return p.Resize(t.Context(), wire.Size{Rows: 40, Cols: 100}) })
	box.Holds(t, output, "30 90", "resized")
}

func (t trial) files() {
	guest, b := transfer.Guest{Sandbox: t.s}, box.New(t.T)
	b.Write("tree/in", "from here")
	t.must(guest.In(t.Context(), filepath.Join(b.Project, "tree"), "/tmp"))
	t.must(guest.Write(t.Context(), "/tmp/tree/out", strings.NewReader("from there")))
	var read bytes.Buffer
	t.must(guest.Read(t.Context(), "/tmp/tree/in", &read))
	box.Equal(t, read.String(), "from here")
	_, err := guest.Out(t.Context(), "/tmp/tree", filepath.Join(b.Project, "copy"))
	t.must(err)
	box.Equal(t, b.Read("copy/out"), "from there")
	if err := guest.Read(t.Context(), "/tmp/absent", io.Discard); err == nil {
		t.Error("a file that is not there was read")
	}
}

// tac listens on port 8000, and answers one client when that has said all. Perl's modules are slow to load in an emulated machine.
const tac = `exec perl -e 'socket L, 2, 1, 0; bind L, pack "S n x12", 2, 8000; listen L, 1; syswrite STDOUT, "up"; accept C, L; print C reverse <C>'`

func (t trial) ports() {
	if _, err := sandbox.Dial(t.Context(), t.s, 8000); err == nil {
		t.Error("a port that is closed answered")
	}
	t.whenReady(script(tac), func(*sandbox.Process) error {
		conn, err := sandbox.Dial(t.Context(), t.s, 8000)
		t.must(err)
		defer conn.Close()
		_, err = io.WriteString(conn, "a\nb\n")
		t.must(errors.Join(err, conn.CloseWrite()))
		answer, err := io.ReadAll(conn)
		box.Equal(t, string(answer), "b\na\n")
		return err
	})
}

func offers[T any](t trial, name string) {
	_, err := sandbox.As[T](t.s, "test")
	if want := slices.Contains(t.Offers, name); want && err != nil || !want && !errors.Is(err, sandbox.ErrUnsupported) {
		t.Errorf("as %s: %v", name, err)
	}
}

func (t trial) optional() {
	offers[sandbox.Allower](t, "Allower")
	offers[sandbox.Publisher](t, "Publisher")
	offers[sandbox.Resumer](t, "Resumer")
	offers[sandbox.Snapshotter](t, "Snapshotter")
	offers[sandbox.Forker](t, "Forker")
	offers[sandbox.Tethered](t, "Tethered")
	if allower, ok := t.s.(sandbox.Allower); ok {
		t.must(allower.Allow(t.Context(), []string{"example.test"}))
		if err := allower.Allow(t.Context(), []string{"not a rule"}); err == nil {
			t.Error("a bad rule was taken")
		}
	}
}

func (t trial) snapshots() {
	s, ok := t.s.(sandbox.Snapshotter)
	if !ok {
		return
	}
	t.sh("echo before >note")
	t.must(s.Snapshot(t.Context(), "first"))
	t.sh("echo after >note")
	outcome, err := s.Restore(t.Context(), "first")
	t.must(err)
	box.Await(t, "the file to be as it was", func() bool { return t.sh("cat note") == "before" })
	t.must(s.RemoveSnapshot(t.Context(), "first"))
	if info, err := t.s.Inspect(t.Context()); err != nil || len(info.Snapshots) != 1 || info.Snapshots[0].Tag != outcome.Undo {
		t.Errorf("want only %s, and have %v: %v", outcome.Undo, info.Snapshots, err)
	}
}

func (t trial) save() {
	if !t.s.Record().Keep {
		if _, err := sandbox.Halt(t.Context(), t.s, sandbox.Stop{Save: true}); err == nil {
			t.Error("a sandbox that is not kept was saved")
		}
		t.wantState(sandbox.Running)
		return
	}
	t.sh("echo remembered >/dev/shm/note")
	_, err := sandbox.Halt(t.Context(), t.s, sandbox.Stop{Save: true})
	t.must(err)
	t.wantState(sandbox.Saved)
	box.Equal(t, string(t.listed()), string(sandbox.Saved))
	if _, err := sandbox.Exec(t.Context(), t.s, script("true")); !errors.Is(err, sandbox.ErrNotRunning) {
		t.Error(err)
	}
	t.must(t.s.(sandbox.Resumer).Wake(t.Context()))
	box.Equal(t, t.sh("cat /dev/shm/note"), "remembered")
}

func (t trial) end() {
	if err := t.s.Remove(t.Context(), false); err == nil || !strings.Contains(err.Error(), "--force") {
		t.Errorf("removing it while it runs: %v", err)
	}
	other, err := t.Host.Open(t.Context(), t.s.Record().Name)
	t.must(err)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	wait := func(s sandbox.Sandbox) {
		if ending, err := s.Wait(t.Context()); err != nil || ending.Code != sandbox.StatusStopped {
			t.Errorf("a wait gave %+v: %v", ending, err)
		}
	}
	waiting.Go(func() { wait(t.s) })
	how := sandbox.Stop{Code: sandbox.StatusStopped, Reason: "the test is over", Kill: true}
	if ending, err := t.s.Stop(t.Context(), how); err != nil || ending.Code != how.Code || ending.Reason != how.Reason {
		t.Errorf("it ended as %+v: %v", ending, err)
	}
	t.wantState(map[bool]sandbox.State{true: sandbox.Stopped, false: sandbox.Gone}[t.s.Record().Keep])
	wait(other)
	waiting.Wait()
	if _, err := sandbox.Exec(t.Context(), t.s, script("true")); !errors.Is(err, sandbox.ErrNotRunning) {
		t.Error(err)
	}
	t.must(t.s.Remove(t.Context(), false))
	box.Equal(t, string(t.listed()), string(sandbox.Gone))
}
