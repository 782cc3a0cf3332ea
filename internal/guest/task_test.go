//go:build linux

package guest

import (
	"errors"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

// A visitor is the host's side of a daemon that runs in the test, without changing users.
type visitor struct {
	*testing.T
	client *wire.Client
}

func visit(t *testing.T) visitor {
	near, far := net.Pipe()
	d := &daemon{enclosure: &enclosure{}, processes: map[string]*process{}, account: account{uid: os.Getuid(), gid: os.Getgid()}}
	go func() { _ = wire.Serve(far, func() {}, d.handle) }()
	client, err := wire.Connect(near)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return visitor{t, client}
}

// ask returns the output and the last item of an answer.
func (v visitor) ask(r wire.Request, input ...string) (output string, last wire.Item, err error) {
	stream, err := v.client.Open(v.Context(), r)
	if err != nil {
		return "", last, err
	}
	defer stream.Close()
	for _, data := range input {
		_ = wire.WriteFrame(stream, wire.Stdin, []byte(data))
	}
	for {
		switch part, err := wire.ReadPart(stream); {
		case errors.Is(err, io.EOF):
			return output, last, nil
		case err != nil:
			return output, last, err
		case part.Kind == wire.Message:
			last = part.Item
		default:
			output += string(part.Data)
		}
	}
}

func (v visitor) task(r wire.Task) (string, wire.TaskState) {
	v.Helper()
	output, last, err := v.ask(wire.Request{Task: &r})
	if err != nil {
		v.Fatal(err)
	}
	return output, *last.Task
}

func script(id, text string, timeout time.Duration) wire.Task {
	return wire.Task{Op: wire.TaskStart, ID: id, Start: &wire.Start{Exec: wire.Exec{Args: []string{"sh", "-c", text}, Dir: "/"}, Keep: true, Timeout: timeout}}
}

func TestATaskTakesRepeatedInputOnceAndKeepsItsOutput(t *testing.T) {
	v := visit(t)
	v.task(script("a", "cat; exit 3", 0))
	for _, in := range []wire.Input{{Data: []byte("ab"), Offset: new(int64(0))}, {Data: []byte("bc"), Offset: new(int64(1))}, {Close: true}} {
		v.task(wire.Task{Op: wire.TaskInput, ID: "a", Input: &in})
	}
	for range 2 {
		if output, state := v.task(wire.Task{Op: wire.TaskGet, ID: "a", Follow: wire.FollowAll}); output != "abc" || state.End.Status != 3 || state.Written != 3 {
			t.Errorf("%q, %+v", output, state)
		}
	}
}

func TestATaskIsKilledAtItsTimeout(t *testing.T) {
	r := script("a", "sleep 100", 10*time.Millisecond)
	r.Follow = wire.FollowEnd
	if _, state := visit(t).task(r); !state.End.TimedOut || state.End.Signal != 9 {
		t.Errorf("%+v", state.End)
	}
}

func TestAFollowerThatLeavesHoldsNoTaskUp(t *testing.T) {
	v, r := visit(t), script("a", "head -c 20000000 /dev/zero", 0)
	r.Follow = wire.FollowNew
	stream, err := v.client.Open(t.Context(), wire.Request{Task: &r})
	if err != nil {
		t.Fatal(err)
	}
	_ = stream.Close()
	if _, state := v.task(wire.Task{Op: wire.TaskGet, ID: "a", Follow: wire.FollowEnd}); state.End.Status != 0 || state.Dropped == 0 {
		t.Errorf("%+v", state)
	}
}

func TestFilesAreWrittenAndRead(t *testing.T) {
	v, path := visit(t), filepath.Join(t.TempDir(), "a", "b")
	me, _ := user.Current()
	for _, text := range []string{"the first text", "second"} {
		_, last, err := v.ask(wire.Request{FileOp: &wire.FileOp{Verb: wire.FileWrite, Path: path, Mode: 0o600}}, text, "")
		if err != nil || last.Entry.Mode != 0o600 || last.Entry.Owner != me.Username {
			t.Fatal(last.Entry, err)
		}
	}
	if output, _, err := v.ask(wire.Request{FileOp: &wire.FileOp{Verb: wire.FileRead, Path: path, Offset: 2}}); output != "cond" {
		t.Error(output, err)
	}
	for path, want := range map[string]wire.Cause{"/dev/zero": wire.Invalid, "/": wire.Invalid, path + "x": wire.NotFound} {
		if _, _, err := v.ask(wire.Request{FileOp: &wire.FileOp{Verb: wire.FileRead, Path: path}}); wire.ReplyTo(err).Cause != want {
			t.Error(path, err)
		}
	}
}
