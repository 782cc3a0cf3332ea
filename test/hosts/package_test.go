//go:build linux

package hosts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jetable/jetable"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sshd"
)

// A program uses the Go package, in a Box's folders.
type program struct {
	*testing.T
	*box.Box
	home jetable.Home
}

func newProgram(t *testing.T) program {
	b := box.New(t)
	d := b.Dirs()
	return program{t, b, jetable.Home{Config: d.Config, Data: d.Data, State: d.State}}
}

func (p program) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p program) start(o jetable.Options) *jetable.Sandbox {
	p.Helper()
	o.Project = p.Project
	s, err := p.home.Start(p.Context(), o)
	p.must(err)
	p.Cleanup(func() { _ = s.Remove(context.Background()) }) // it may be gone
	return s
}

func (p program) sh(s *jetable.Sandbox, script string) string {
	p.Helper()
	var output strings.Builder
	if status, err := s.Run(p.Context(), jetable.Command{Args: []string{"sh", "-ec", script}, Stdout: &output, Stderr: &output}); status != 0 || err != nil {
		p.Fatalf("%s: status %d, %v: %s", script, status, err, &output)
	}
	return strings.TrimSpace(output.String())
}

func (p program) list(host string) string {
	p.Helper()
	names, err := p.home.List(p.Context(), host)
	p.must(err)
	return strings.Join(names, " ")
}

// stop stops a sandbox for which others wait on the same handle.
func (p program) stop(s *jetable.Sandbox) {
	var waiting sync.WaitGroup
	var statuses [3]int
	for i := range statuses {
		waiting.Go(func() {
			var err error
			if statuses[i], err = s.Wait(p.Context()); err != nil {
				p.Error(err)
			}
		})
	}
	p.sh(s, "true") // by when they most likely wait
	p.must(errors.Join(s.Stop(), s.Stop()))
	waiting.Wait()
	if late, err := s.Wait(p.Context()); err != nil || statuses != [3]int{late, late, late} {
		p.Error(statuses, late, err)
	}
	p.must(s.Close())
}

// changed checks that Apply, Undo or Redo changed the file, which then has the text.
func (p program) changed(text string) func(jetable.Result, error) {
	return func(result jetable.Result, err error) {
		p.Helper()
		if err != nil || !slices.Equal(result.Done, []string{"file"}) || len(result.Kept) > 0 {
			p.Errorf("%+v %v", result, err)
		}
		box.Equal(p.T, p.Read("file"), text)
	}
}

// review goes through the receipt of a sandbox that holds a change of the file, from "old" to "new".
func (p program) review(id string) {
	box.Equal(p.T, p.Read("file"), "old\n")
	r, err := p.home.OpenReceipt(id)
	p.must(err)
	report, err := r.Report(p.Context())
	if err != nil || len(report.Changed) != 1 || report.Changed[0].Path != "file" || !report.Changed[0].Held {
		p.Errorf("%+v %v", report, err)
	}
	var diff strings.Builder
	p.must(r.Diff(p.Context(), &diff))
	box.Holds(p.T, diff.String(), "-old\n+new\n")
	if _, err := r.Apply(p.Context(), jetable.Scope{Paths: []string{"absent"}}); err == nil {
		p.Error("a path with no change was applied")
	}
	p.changed("new\n")(r.Apply(p.Context(), jetable.Scope{}))
	p.changed("old\n")(r.Undo(jetable.Scope{}))
	p.changed("new\n")(r.Redo(jetable.Scope{}))
}

func TestThePackageRunsOnAServer(t *testing.T) {
	p := newProgram(t)
	server := sshd.Serve(t, p.Box, settings.Process)
	p.Write("file", "old\n")
	for name, o := range map[string]jetable.Options{"typed": {On: "vps"}, "flag": {Flags: []string{"--on=vps"}}} {
		o.Name = name
		s := p.start(o)
		box.Equal(t, strings.Join([]string{s.On(), server.Must("ls", "-q"), p.list("vps"), p.list("local")}, ","), "vps,"+name+","+name+",")
		p.must(s.Close())
		box.Await(t, "the sandbox to end with its handle", func() bool { return server.Must("ls", "-q") == "" })
	}

	first := p.start(jetable.Options{On: "vps", Detach: true})
	p.must(first.Close())
	s, err := p.home.Open(first.Name())
	p.must(err)
	p.sh(s, "echo new >file")
	if _, err := s.Fork(t.Context(), "copy"); !errors.Is(err, jetable.ErrUnsupported) {
		t.Error(err)
	}
	p.stop(s)
	p.review(s.Receipt())
}

func TestThePackageRunsHere(t *testing.T) {
	p := newProgram(t)
	p.Write("file", "old\n")
	s := p.start(jetable.Options{Isolation: "process", Review: true, Name: "typed", Env: []string{"A=typed", "B=typed"}, Flags: []string{"--env=B=flag"}})
	box.Equal(t, strings.Join([]string{s.On(), p.list("local"), p.sh(s, "echo $A $B")}, ","), "local,typed,typed flag")

	keys, typing := io.Pipe()
	defer typing.Close()
	var process *jetable.Process
	screen := &onOutput{then: func() {
		p.must(process.Resize(t.Context(), jetable.Size{Rows: 40, Cols: 100}))
		_, _ = io.WriteString(typing, "\r")
	}}
	process, err := s.Exec(t.Context(), jetable.Command{Args: []string{"sh", "-c", "stty size; read _; stty size"}, Terminal: &jetable.Size{Rows: 30, Cols: 90}, Stdin: keys, Stdout: screen})
	p.must(err)
	_, err = process.Wait(t.Context())
	p.must(err)
	box.Holds(t, screen.text, "30 90\r\n", "40 100\r\n")
	process, err = s.Exec(t.Context(), jetable.Command{Args: []string{"sleep", "1d"}})
	p.must(err)
	p.must(process.Signal(t.Context(), syscall.SIGKILL))
	if status, err := process.Wait(t.Context()); status != 137 {
		t.Error(status, err)
	}

	var read strings.Builder
	p.must(errors.Join(s.WriteFile(t.Context(), "file", strings.NewReader("new\n")), s.CopyIn(t.Context(), filepath.Join(p.Project, "file"), "/tmp/in"), s.ReadFile(t.Context(), "/tmp/in", &read)))
	out := filepath.Join(t.TempDir(), "out")
	_, err = s.CopyOut(t.Context(), "file", out)
	p.must(err)
	box.Equal(t, read.String()+p.Read(out), "old\nnew\n")
	p.stop(s)
	p.review(s.Receipt())
}

func TestThePackageRewindsHereAndOnAServer(t *testing.T) {
	p := newProgram(t)
	sshd.Serve(t, p.Box, settings.Process)
	for _, o := range []jetable.Options{{Isolation: "process"}, {On: "vps"}} {
		p.Write("file", "zero\n")
		s := p.start(o)
		p.sh(s, "echo one >file")
		p.sh(s, "echo two >file")
		r, err := p.home.OpenReceipt(s.Receipt())
		p.must(err)
		sees := func(want string) {
			box.Await(t, "the sandbox to see "+want, func() bool { return p.sh(s, "cat file") == want })
		}
		if files, machine, err := r.Rewind(t.Context(), 1); err != nil || machine || len(files.Done) != 1 {
			t.Fatal(files, machine, err)
		}
		if sees("one"); o.On != "" {
			var diff strings.Builder
			p.must(r.Diff(t.Context(), &diff))
			box.Holds(t, diff.String(), "-zero\n+one\n")
		}
		_, err = r.Redo(jetable.Scope{})
		p.must(err)
		sees("two")
		if _, err := r.Redo(jetable.Scope{}); err == nil {
			t.Error("one rewind was taken back twice")
		}
		p.stop(s)
		if _, _, err = r.Rewind(t.Context(), 1); o.On == "" {
			p.must(err)
			box.Equal(t, p.Read("file"), "one\n")
		} else {
			box.Holds(t, fmt.Sprint(err), "has ended on vps")
			box.Equal(t, p.Read("file"), "zero\n")
		}
	}
}

func TestThePackageRestoresAndForks(t *testing.T) {
	p := newProgram(t)
	s := p.start(jetable.Options{Keep: true})
	p.sh(s, "echo first | tee file >/dev/shm/note")
	p.must(s.Snapshot(t.Context(), "first"))
	p.sh(s, "echo second | tee file >/dev/shm/note")
	files, undo, err := s.Restore(t.Context(), "first")
	p.changed("first\n")(files, err)
	p.must(s.RemoveSnapshot(t.Context(), undo))
	if all, err := s.Snapshots(t.Context()); len(all) != 1 || all[0].Tag != "first" || !all[0].Memory {
		t.Error(all, err)
	}
	fork, err := s.Fork(t.Context(), "copy")
	p.must(err)
	defer func() { p.must(fork.Remove(t.Context())) }()
	box.Equal(t, p.sh(fork, "cat /dev/shm/note; touch forked"), "first")
	if _, err := os.Stat(filepath.Join(p.Project, "forked")); err == nil || fork.Receipt() == s.Receipt() {
		t.Error("the fork wrote in the project, or has its parent's receipt")
	}
}
