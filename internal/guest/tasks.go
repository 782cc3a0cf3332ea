//go:build linux

package guest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/guest/backlog"
	"github.com/jetable/jetable/internal/wire"
)

// What tasks may take of the guest's memory.
const (
	maxTasks     = 1024
	passingLog   = 128 << 10
	keptLog      = 8 << 20
	maxEnded     = 1024
	maxEndedLogs = 32 << 20
)

// tasks are those that run, and the latest ended ones that are kept, oldest first.
type tasks struct {
	mu             sync.Mutex
	running, ended []*task
}

// answering adapts a request that has an answer.
func answering(body answer.Body, err error) (func(wire.Stream), error) {
	return func(stream wire.Stream) { body.Send(stream) }, answer.Sort(err)
}

func (d *daemon) fileOp(op wire.FileOp) (answer.Body, error) {
	who, err := d.person(wire.Exec{User: op.User})
	if err != nil {
		return nil, err
	}
	return d.files.Do(op, who)
}

func (d *daemon) task(r wire.Task) (answer.Body, error) {
	switch {
	case r.Op == wire.TaskStart && r.Start != nil && len(r.Start.Args) > 0:
		return d.startTask(r)
	case r.Op == wire.TaskList:
		return d.tasks.list(), nil
	}
	t, err := d.tasks.find(r)
	switch {
	case err != nil, r.Op == wire.TaskGet:
	case r.Op == wire.TaskInput && r.Input != nil:
		err = t.input(*r.Input)
	case t.end.Load() != nil: // its number may be another's by now
	case r.Op == wire.TaskSignal:
		if err = syscall.Kill(-t.pid, syscall.Signal(r.Signal)); errors.Is(err, syscall.ESRCH) {
			err = nil
		}
	case r.Op == wire.TaskResize && r.Size != nil && t.terminal == nil:
		err = wire.Refuse(wire.Invalid, "the command has no terminal")
	case r.Op == wire.TaskResize && r.Size != nil:
		err = d.resize(wire.Resize{ID: t.id, Size: *r.Size})
	default:
		err = fmt.Errorf("jetable-guest cannot %q a command; it is older than jetable", r.Op)
	}
	if err != nil {
		return nil, err
	}
	return t.follow(r.Follow), nil
}

func (d *daemon) startTask(r wire.Task) (answer.Body, error) {
	s := *r.Start
	e := s.Exec
	who, err := d.person(e)
	if err != nil {
		return nil, err
	}
	e.Dir, e.Env = who.Resolve(e.Dir), slices.Concat(s.Base, e.Env)
	if info, err := os.Stat(e.Dir); err != nil || !info.IsDir() {
		return nil, wire.Refuse(wire.Invalid, fmt.Sprintf("cannot work in %.4096s: it is not a directory", e.Dir))
	}
	if d.tasks.count() >= maxTasks {
		return nil, wire.Refuse(wire.Exhausted, fmt.Sprintf("the sandbox runs %d commands; end some", maxTasks))
	}
	p, err := d.startAs(e, who)
	if err != nil {
		return nil, err
	}
	limit := passingLog
	if s.Keep {
		limit = keptLog
	}
	p.log = backlog.New(limit)
	t := &task{process: p, id: r.ID, keep: s.Keep, fixed: wire.TaskState{
		PID: p.pid, Tag: r.Tag, Args: s.Args, Env: s.Env, Dir: s.Dir, Terminal: s.Terminal != nil, Started: time.Now(),
	}}
	d.mu.Lock()
	d.processes[t.id] = p
	d.mu.Unlock()
	d.tasks.add(t)
	body := t.follow(r.Follow)
	go func() {
		t.end.Store(t.run(s.Timeout))
		d.mu.Lock()
		delete(d.processes, t.id)
		d.mu.Unlock()
		d.tasks.retire(t)
		close(t.done)
		t.log.Close()
	}()
	return body, nil
}

func (ts *tasks) count() int {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return len(ts.running)
}

func (ts *tasks) add(t *task) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.running = append(ts.running, t)
}

func (ts *tasks) retire(t *task) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.running = slices.DeleteFunc(ts.running, func(other *task) bool { return other == t })
	if !t.keep {
		return
	}
	ts.ended = append(ts.ended, t)
	total := 0
	for i, old := range slices.Backward(ts.ended) {
		held, _ := old.log.Size()
		if total += held; total > maxEndedLogs || len(ts.ended)-i > maxEnded {
			ts.ended = slices.Delete(ts.ended, 0, i+1)
			return
		}
	}
}

func (ts *tasks) list() answer.Body {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	var items []wire.Item
	for _, t := range ts.running {
		items = append(items, t.item())
	}
	return func(a *answer.Answer) error {
		a.Wanted()
		return answer.Of(items...)(a)
	}
}

// find takes a task that has ended only by its ID.
func (ts *tasks) find(r wire.Task) (*task, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for i, t := range slices.Concat(ts.running, ts.ended) {
		if r.ID != "" && t.id == r.ID || i < len(ts.running) && (t.pid == r.PID || r.Tag != "" && t.fixed.Tag == r.Tag) {
			return t, nil
		}
	}
	return nil, wire.Refuse(wire.NotFound, fmt.Sprintf("the sandbox has no command %.100s", cmp.Or(r.ID, r.Tag, fmt.Sprint("with pid ", r.PID))))
}
