package end

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wire"
)

// A task's folder holds these.
const (
	recordFile = "task.json"
	// filesDir has the copy of each folder, at its path on the user's computer, and basesDir its listing as it came.
	filesDir = "files"
	basesDir = "bases"
	// preparingLock is held from the first upload until the start, and jobLock while a job runs.
	preparingLock = "preparing"
	jobLock       = "job"
	agentSockets  = "agents"
)

const (
	recordVersion = 1
	retention     = 30 * 24 * time.Hour
)

// A record is what is kept of a task that has been started.
type record struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Folders have the user's paths.
	Folders []share.Folder `json:"folders"`
	// Job is the id of the process that runs it, if it is a job.
	Job int `json:"job_pid,omitempty"`
}

// A task is one sandbox with its copy of the user's folders.
type task struct {
	*End
	record
	id, dir string
}

func (e *End) task(id string) (*task, error) {
	if parsed, err := settings.ParseName(id); err != nil || parsed != id {
		return nil, fmt.Errorf("%.80q is not the ID of a task", id)
	}
	t := &task{End: e, id: id, dir: filepath.Join(e.work, "tasks", id)}
	var err error
	if t.record, err = disk.ReadJSON[record](t.file(recordFile), recordVersion); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return t, err
}

// taskOf returns the task whose copy is at that path, or nil.
func (e *End) taskOf(project string) *task {
	rest, ok := strings.CutPrefix(project, filepath.Join(e.work, "tasks")+"/")
	id, _, _ := strings.Cut(rest, "/")
	if t, err := e.task(id); ok && err == nil && t.Name != "" {
		return t
	}
	return nil
}

func (t *task) file(name string) string { return filepath.Join(t.dir, name) }

// copyOf returns where the copy of one of the user's folders is.
func (t *task) copyOf(folder string) string { return filepath.Join(t.dir, filesDir, folder) }

func (t *task) handle(ctx context.Context, s *link.Stream, r link.Request) {
	switch {
	case r.Upload != "":
		t.upload(ctx, s, r.Upload)
	case r.Start != nil:
		t.start(ctx, s, r)
	case r.Look != nil:
		t.look(s, *r.Look)
	case r.Changes != "":
		t.sendChanges(s, r.Changes)
	case r.Past != nil:
		t.sendPast(ctx, s, *r.Past)
	case r.Log != nil:
		t.log(ctx, s, r.Log.Follow)
	case r.Interrupt && t.Job > 0 && t.isLocked(jobLock):
		reply(s, syscall.Kill(t.Job, syscall.SIGINT))
	case r.Release:
		reply(s, t.release())
	case r.Agent:
		t.relayAgent(s)
	default:
		reply(s, errors.New("the task cannot do that now"))
	}
}

func (t *task) isLocked(name string) bool { return disk.Locked(t.file(name)) }

// receipt returns nil until the sandbox has started.
func (t *task) receipt() *receipt.Receipt {
	if t.Name == "" {
		return nil
	}
	r, _ := receipt.Latest(t.dirs.Receipts(), t.copyOf(t.Folders[0].Host))
	return r
}

// job returns nil unless the task is a job that has begun. A later job may have taken its name.
func (t *task) job() *job.Record {
	if t.Job == 0 {
		return nil
	}
	job.Recover(t.dirs)
	if r, err := job.Load(t.dirs, t.Name); err == nil && r.Project == t.copyOf(t.Folders[0].Host) {
		return &r
	}
	return nil
}

// status looks at the parts in the order in which each hands over to the next.
func (t *task) status() (status link.Status) {
	status.Running = t.isLocked(preparingLock) || t.isLocked(jobLock)
	if now, err := t.task(t.id); err == nil {
		t.record = now.record
	}
	kept := false
	if s, err := local.At(t.dirs).Get(t.Name); err == nil && s.Record().Project == t.copyOf(t.Folders[0].Host) {
		state := s.State()
		status.Running, kept = status.Running || state == sandbox.Running || state == sandbox.Busy, s.Record().Keep
	}
	_, err := os.Stat(t.file(filesDir))
	status.Ended, status.Missing, status.Job = !status.Running && !kept, err != nil || t.Name == "", t.job()
	return status
}

// release removes all of a task but its record, which leads to its log.
func (t *task) release() error {
	if !t.status().Ended {
		return errors.New("the task has not ended")
	}
	if r := t.receipt(); r != nil {
		for _, part := range []string{"held", "journal", "undone", "conversation"} {
			_ = os.RemoveAll(filepath.Join(r.Dir, part))
		}
		_ = os.RemoveAll(r.Content().Dir()) // The project is this copy, and no other receipt's.
	}
	// Half a copy must never be taken for one whose files the guest deleted.
	_ = os.Rename(t.file(filesDir), t.file("released"))
	entries, _ := os.ReadDir(t.dir)
	var err error
	for _, entry := range entries {
		if entry.Name() != recordFile {
			err = errors.Join(err, disk.RemoveAll(t.file(entry.Name())))
		}
	}
	return err
}

// sweep removes the tasks that never started, and what nobody has used for long. Results that wait stay.
func (e *End) sweep() {
	isOld := func(entry fs.DirEntry, age time.Duration) bool {
		info, err := entry.Info()
		return err == nil && time.Since(info.ModTime()) > age
	}
	tasks, _ := os.ReadDir(filepath.Join(e.work, "tasks"))
	for _, entry := range tasks {
		t, err := e.task(entry.Name())
		if err != nil || !isOld(entry, time.Minute) || t.Name != "" && !isOld(entry, retention) {
			continue
		}
		if status := t.status(); status.Ended && status.Missing {
			_ = disk.RemoveAll(t.dir)
		}
	}
	copies, _ := os.ReadDir(filepath.Join(e.work, copiesDir))
	for _, entry := range copies {
		if isOld(entry, retention) {
			_ = os.RemoveAll(filepath.Join(e.work, copiesDir, entry.Name()))
		}
	}
	if receipt.CollectDue(e.dirs.Receipts()) {
		wall.Tidy(e.dirs)
		policy := receipt.DefaultRetention
		policy.InUse = func(r *receipt.Receipt) bool {
			_, err := os.Stat(r.Project)
			return err == nil
		}
		_, _ = receipt.Collect(e.dirs.Receipts(), policy)
	}
}

// relayAgent gives the user the guest's next connection to its ssh-agent.
func (t *task) relayAgent(s *link.Stream) {
	t.mu.Lock()
	listener, err := t.agents[t.id], error(nil)
	if listener == nil {
		listener, err = sshagent.Listen(t.file(agentSockets))
		t.agents[t.id] = listener
	}
	t.mu.Unlock()
	if !reply(s, err) {
		return
	}
	if conn, err := listener.AcceptUnix(); reply(s, err) {
		wire.Join(s, conn)
	}
}
