package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
)

// A task adds these to its receipt's folder:
//
//	task/task.json
//	task/KEY.sent      the listing of each folder, as it was sent
//	task/KEY.fetched   what differs from that on the server, as far as it has been fetched
//	task/KEY.shown     the hooks and the like that were held, as `jetable diff` showed them
const (
	taskDir       = "task"
	recordFile    = "task.json"
	recordVersion = 1
)

// A record is what this computer decided for a task. None of it but Through is the server's word.
type record struct {
	Version int            `json:"version"`
	ID      string         `json:"id"`
	Folders []share.Folder `json:"folders"`
	// Private are folders that are never sent or written, wherever they lie.
	Private []string           `json:"private,omitempty"`
	Publish []settings.Publish `json:"publish,omitempty"`
	// Secrets are the names by which the values are looked up, to start it again.
	Secrets []string `json:"secrets,omitempty"`
	// SSH has the keys that may sign, for a login to what Allow covers and Deny does not.
	SSH   *sshagent.Grant `json:"ssh,omitempty"`
	Allow []string        `json:"allow,omitempty"`
	Deny  []string        `json:"deny,omitempty"`
	Job   *job.Record     `json:"job,omitempty"`
	// Through has, for each folder, the server's mark up to which its turns have been fetched.
	Through map[string]journal.Mark `json:"through,omitempty"`
	// Shown says that the user has read a diff of it.
	Shown bool `json:"shown,omitempty"`
	// Final says that it has ended and all of it has been fetched, so the server has no more say in its changes.
	Final bool `json:"final,omitempty"`
	// Done says that the server has let go of its copy too.
	Done bool `json:"done,omitempty"`
}

// A Task is a sandbox on a server, with its receipt here.
type Task struct {
	record
	Receipt *receipt.Receipt
}

// Of returns the task of a receipt that names a server.
func Of(r *receipt.Receipt) (*Task, error) {
	t := &Task{Receipt: r}
	return t, t.load()
}

// Awaited reports whether a server may have changes for the receipt that are not in it yet.
func Awaited(r *receipt.Receipt) bool {
	if r.On == "" {
		return false
	}
	t, err := Of(r)
	return err == nil && !t.Final && !t.Done
}

func (t *Task) copy() *Task { return new(*t) }

func (t *Task) file(name string) string { return filepath.Join(t.Receipt.Dir, taskDir, name) }

// listingFile is where one of a folder's listings is kept.
func (t *Task) listingFile(folder, kind string) string {
	return t.file(disk.NameFor(folder) + "." + kind)
}

func (t *Task) load() (err error) {
	t.record, err = disk.ReadJSON[record](t.file(recordFile), recordVersion)
	return err
}

func (t *Task) save() error { return disk.WriteJSON(t.file(recordFile), t.record) }

// edit keeps other jetables off the task while change runs.
func (t *Task) edit(ctx context.Context, change func() error) error {
	lock, err := disk.Lock(ctx, t.file("lock"), nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := t.load(); err != nil {
		return err
	}
	return errors.Join(change(), t.save())
}

// Tasks returns those that were started on a server from this computer, newest first.
func Tasks(d dirs.Dirs, server string) (tasks []*Task) {
	all, _ := receipt.List(d.Receipts())
	for _, r := range slices.DeleteFunc(all, func(r *receipt.Receipt) bool { return r.On != server }) {
		if t, err := Of(r); err == nil {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// Named returns the latest task of that name on a server, or nil.
func Named(d dirs.Dirs, server, name string) *Task {
	name, _ = settings.ParseName(name)
	for _, t := range Tasks(d, server) {
		if t.Receipt.Sandbox == name {
			return t
		}
	}
	return nil
}

// private returns the folders that hold jetable's own files, and the user's SSH keys.
func private(d dirs.Dirs) []string {
	return []string{d.Config, d.Data, d.State, filepath.Join(os.Getenv("HOME"), ".ssh")}
}

// checkApart refuses a folder that is, or lies in, a private one.
func (r record) checkApart() error {
	for _, f := range r.Folders {
		for _, dir := range r.Private {
			if _, inside := share.Beneath(dir, f.Host); inside {
				return fmt.Errorf("cannot send %s to a server: nothing in %s is ever copied; leave it out, and lend a key with --ssh-key", f.Host, dir)
			}
		}
	}
	return nil
}

func (t *Task) rules(f share.Folder) (*pathrule.Set, error) {
	return share.RulesApart(f, t.Folders, t.Private...)
}

// own replaces what a server says of this computer with what was decided here.
func (t *Task) own(r sandbox.Record) sandbox.Record {
	r.Name, r.Receipt, r.Project, r.Shared, r.Ports = t.Receipt.Sandbox, t.Receipt.ID, t.Receipt.Project, nil, nil
	for _, f := range t.Folders {
		r.Shared = append(r.Shared, f.Host)
	}
	return r
}

// Where returns the server that still has a sandbox of that name which this computer started, or "".
func Where(d dirs.Dirs, name string) string {
	servers, _ := List(d)
	for _, r := range servers {
		if t := Named(d, r.Name, name); t != nil && !t.Done {
			return r.Name
		}
	}
	return ""
}
