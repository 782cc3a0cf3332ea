package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// An Outcome is how a job ended, and the mark in its file's name.
type Outcome string

// The outcomes.
const (
	Running     Outcome = "running"
	Done        Outcome = "done"
	CheckFailed Outcome = "failed"
	AgentFailed Outcome = "agent-error"
	TimedOut    Outcome = "timeout"
	OverBudget  Outcome = "budget"
	Silent      Outcome = "silent"
	Crashed     Outcome = "crashed"
	Stopped     Outcome = "stopped"
	Interrupted Outcome = "interrupted"
	NotStarted  Outcome = "not-started"
)

var statuses = map[Outcome]int{
	Running: 0, Done: 0, CheckFailed: 1, AgentFailed: 2, OverBudget: 3, Silent: 4,
	TimedOut: 124, Crashed: 125, NotStarted: 125, Stopped: 130, Interrupted: 143,
}

// Status is jetable's exit status for the outcome.
func (o Outcome) Status() int { return statuses[o] }

func (o Outcome) known() bool {
	_, ok := statuses[o]
	return ok
}

// A job's folder holds these. The job runs for exactly as long as the lock is held.
const (
	recordFile = "job.json"
	logFile    = "log"
	lockFile   = "lock"
	// copyFile holds the instructions as they were claimed.
	copyFile = "instructions"
)

const (
	recordVersion = 1
	retention     = 30 * 24 * time.Hour
)

// A Record is what is kept of a job, outside the guest's reach.
type Record struct {
	Version int `json:"version"`
	// Name is also the sandbox's.
	Name    string `json:"name"`
	Project string `json:"project"`
	File    string `json:"file"`
	// Folder is where File was claimed, with no link in the path.
	Folder  string    `json:"folder,omitempty"`
	Report  string    `json:"report,omitempty"`
	Branch  string    `json:"branch,omitempty"`
	Receipt string    `json:"receipt,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome Outcome   `json:"outcome"`
	// Detail may quote the guest.
	Detail string `json:"detail,omitempty"`
	Tries  int    `json:"tries"`
	// Addresses are those of a machine that stayed up.
	Addresses []string `json:"addresses,omitempty"`
	// Attempt is nil unless it is one of a race's, which has no File.
	Attempt *Attempt `json:"attempt,omitempty"`
}

func root(d dirs.Dirs) string { return filepath.Join(d.State, "jobs") }

func (r *Record) path(d dirs.Dirs, file string) string { return filepath.Join(root(d), r.Name, file) }

func (r *Record) save(d dirs.Dirs) error {
	err := disk.WriteJSON(r.path(d, recordFile), r)
	syncPath(r.path(d, recordFile))
	syncPath(r.path(d, ""))
	return err
}

// Load returns the job of that name. The error is fs.ErrNotExist if there is none.
func Load(d dirs.Dirs, name string) (Record, error) {
	if !fs.ValidPath(name) {
		return Record{}, fs.ErrNotExist
	}
	return disk.ReadJSON[Record](filepath.Join(root(d), name, recordFile), recordVersion)
}

// List returns the jobs, oldest first.
func List(d dirs.Dirs) (records []Record, err error) {
	entries, _ := os.ReadDir(root(d))
	for _, entry := range entries {
		if r, loadErr := Load(d, entry.Name()); loadErr == nil {
			records = append(records, r)
		} else if !errors.Is(loadErr, fs.ErrNotExist) {
			err = errors.Join(err, loadErr)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return a.Started.Compare(b.Started) })
	return records, err
}

// end records the outcome, and shows it in the file's name.
func (r *Record) end(d dirs.Dirs, outcome Outcome, detail string) error {
	r.Outcome, r.Detail, r.Ended = outcome, detail, time.Now()
	if r.Attempt != nil {
		return r.save(d)
	}
	claimed := r.File
	r.File = withMark(claimed, outcome)
	err := r.renameFrom(d, filepath.Base(claimed))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("cannot show the outcome in the file's name: %w", err)
	} else {
		err = nil
	}
	return errors.Join(err, r.save(d))
}

// renameFrom gives the claimed file its last name. The guest may have put a link in the place of its folder.
func (r *Record) renameFrom(d dirs.Dirs, claimed string) error {
	folder, err := nofollow.OpenResolved(cmp.Or(r.Folder, filepath.Dir(r.File)))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Rename(claimed, filepath.Base(r.File)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content, err := os.ReadFile(r.path(d, copyFile)) // the agent has tidied it away
	if err != nil {
		return err
	}
	return create(folder, filepath.Base(r.File), content)
}

// Recover ends the jobs whose process was lost, to a restart of the computer
// or a kill, and returns them. It also forgets jobs that ended long ago.
func Recover(d dirs.Dirs) (recovered []Record) {
	records, _ := List(d)
	for _, r := range records {
		old := r.Outcome != Running && time.Since(r.Ended) > retention
		if r.Outcome != Running && !old {
			continue
		}
		lock, err := disk.TryLock(r.path(d, lockFile))
		if err != nil {
			continue
		}
		if old {
			_ = os.RemoveAll(r.path(d, ""))
		} else if r, err = Load(d, r.Name); err == nil && r.Outcome == Running && r.recover(d) {
			recovered = append(recovered, r)
		}
		_ = lock.Close()
	}
	return recovered
}

func (r *Record) recover(d dirs.Dirs) bool {
	// The record is written just before the claim, and the copy just after.
	_, noFile := os.Lstat(r.File)
	if _, noCopy := os.Lstat(r.path(d, copyFile)); noFile != nil && noCopy != nil {
		_ = os.RemoveAll(r.path(d, ""))
		return false
	}
	_ = r.end(d, Interrupted, "the computer restarted, or jetable was killed")
	if log, err := os.OpenFile(r.path(d, logFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintf(log, "%s %s: %s\n", r.Ended.Format(time.TimeOnly), r.Outcome, r.Detail)
		_ = log.Close()
	}
	return true
}

// CopyLog copies the job's log to w, and if follow is set goes on until the job or ctx ends.
func (r *Record) CopyLog(ctx context.Context, d dirs.Dirs, w io.Writer, follow bool) error {
	log, err := os.Open(r.path(d, logFile))
	if err != nil {
		return err
	}
	defer log.Close()
	for {
		lock, lockErr := disk.TryLock(r.path(d, lockFile))
		if lockErr == nil {
			_ = lock.Close()
		}
		if _, err := io.Copy(w, log); err != nil || !follow || !errors.Is(lockErr, disk.ErrLocked) {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
		}
	}
}
