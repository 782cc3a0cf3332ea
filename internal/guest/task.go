//go:build linux

package guest

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/guest/backlog"
	"github.com/jetable/jetable/internal/wire"
)

// A task is a process whose output goes to a log.
type task struct {
	*process
	id    string
	keep  bool
	fixed wire.TaskState
	end   atomic.Pointer[wire.TaskEnd] // set before done is closed

	writing sync.Mutex
	written atomic.Int64
}

func (t *task) item() wire.Item {
	state := t.fixed
	_, state.Dropped = t.log.Size()
	state.Written, state.End = t.written.Load(), t.end.Load()
	return wire.Item{Task: &state}
}

// run logs the output until the command exits, and returns how it did.
func (t *task) run(timeout time.Duration) *wire.TaskEnd {
	var timedOut atomic.Bool
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() {
			timedOut.Store(true)
			_ = syscall.Kill(-t.pid, syscall.SIGKILL)
		}).Stop()
	}
	var outputs sync.WaitGroup
	for i, kind := range map[int]wire.Kind{1: wire.Stdout, 2: wire.Stderr} {
		if t.ours[i] != nil {
			outputs.Go(func() { t.relay(t.ours[i], kind) })
		}
	}
	var status syscall.WaitStatus
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(t.pid, &status, 0, nil)
	}
	end := &wire.TaskEnd{Status: status.ExitStatus(), After: time.Since(t.fixed.Started)}
	if status.Signaled() {
		end.Signal, end.Status, end.TimedOut = int(status.Signal()), 128+int(status.Signal()), timedOut.Load()
	}
	for _, f := range t.ours[1:] {
		_ = f.SetReadDeadline(time.Unix(1, 0))
	}
	outputs.Wait()
	if t.ours[0] != t.terminal {
		_ = t.ours[0].Close()
	}
	return end
}

// follow takes its place in the log at once, and returns the answer.
func (t *task) follow(how wire.Follow) answer.Body {
	var output *backlog.Reader
	if how == wire.FollowNew || how == wire.FollowAll {
		output = t.log.Reader(how == wire.FollowAll)
	}
	first := t.item()
	return func(a *answer.Answer) error {
		wanted := a.Wanted()
		if output != nil {
			defer output.Close()
			defer context.AfterFunc(wanted, output.Close)()
		}
		if err := a.Item(first); err != nil || how == "" {
			return err
		}
		for output != nil && a.Flush() == nil {
			chunk, ok := output.Next()
			if !ok || wire.WriteFrame(a, chunk.Kind, chunk.Data) != nil {
				break
			}
		}
		if err := a.Flush(); err != nil {
			return err
		}
		select {
		case <-t.done:
			return a.Item(t.item())
		case <-wanted.Done():
			return wanted.Err()
		}
	}
}

func (t *task) input(in wire.Input) error {
	if t.ours[0] == nil {
		return wire.Refuse(wire.Invalid, "the command was started without standard input")
	}
	if len(in.Data) == 0 && !in.Close {
		return nil
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	data := in.Data
	if in.Offset != nil {
		repeated := t.written.Load() - *in.Offset
		if repeated < 0 {
			return wire.Refuse(wire.Invalid, "the offset is past the input that has come")
		}
		data = data[min(repeated, int64(len(data))):]
	}
	if t.mute {
		data = t.takeKeys(data)
	}
	if in.Close && t.terminal != nil {
		data = append(data, 'D'-'@')
	}
	if len(data) > 0 {
		n, err := t.ours[0].Write(data)
		t.written.Add(int64(n))
		if errors.Is(err, os.ErrClosed) || errors.Is(err, syscall.EPIPE) {
			return wire.Refuse(wire.Invalid, "the command's standard input is closed")
		} else if err != nil {
			return err
		}
	}
	if in.Close && t.terminal == nil {
		_ = t.ours[0].Close()
	}
	return nil
}
