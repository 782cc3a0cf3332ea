package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

// A Job is one run of one file of instructions.
type Job struct {
	Record
	dirs         dirs.Dirs
	instructions *Instructions
	settings     settings.Settings
	plan         sandbox.Plan
	// forwarded says that the user is at another computer.
	forwarded bool
	// entrant is nil unless it is one of a race's. unmade is why that could not make its machine.
	entrant *entrant
	unmade  error

	// Claim sets these.
	log     *os.File
	locks   []*os.File
	display display

	// Run sets these.
	sandbox   sandbox.Sandbox
	workdir   string
	session   string
	lastWords string
}

// New finds every fault that can be found before the file is claimed. A job runs on the computer that has its sandbox.
func New(ctx context.Context, in *Instructions, d dirs.Dirs, host sandbox.Planner, request sandbox.Request) (j *Job, err error) {
	s := request.Settings
	j = &Job{dirs: d, instructions: in, settings: s, forwarded: request.Forwarded != nil}
	j.Record = Record{Version: recordVersion, Name: cmp.Or(s.Name, sandbox.NewName(s.Project)), Project: s.Project, Outcome: Running}
	// The job keeps the time itself: it has work to save, and a machine that stays has no limit.
	request.Settings.Name, request.Settings.Timeout, request.Settings.Detach = j.Name, 0, false
	if s.Fresh && s.From.ID != "" {
		return nil, errors.New("--fresh starts from HEAD, and --from from a sandbox's files; leave out one or the other")
	} else if s.Fresh {
		j.Branch = "jetable/" + j.Name
		if err := shareGit(&request.Settings); err != nil {
			return nil, err
		}
	} else if s.ReadOnly {
		return nil, errors.New("a job leaves its results in its folder, which is read-only; use --review, or share the sources with --share PATH:ro")
	}
	if j.plan, err = host.Plan(ctx, request); err != nil {
		return nil, err
	}
	if !j.plan.Agent.Ready {
		return nil, errors.New(j.plan.Agent.Definition.SignInHelp())
	}
	return j, nil
}

// Claim takes the file, after which the caller must Run the job. It returns the job's log.
func (j *Job) Claim() (log *os.File, err error) {
	defer func() {
		if err != nil {
			j.release()
		}
	}()
	if !j.settings.Fresh && !j.settings.Review {
		folder := fmt.Sprintf("%x", sha256.Sum256([]byte(j.Project)))
		if err := j.lock(filepath.Join(root(j.dirs), ".folders", folder)); errors.Is(err, disk.ErrLocked) {
			return nil, fmt.Errorf("another job is working in %s; wait for it, or use --fresh or --review", j.Project)
		} else if err != nil {
			return nil, err
		}
	}
	if err := j.lock(j.path(j.dirs, lockFile)); errors.Is(err, disk.ErrLocked) {
		return nil, fmt.Errorf("a job named %s is running; choose another --name", j.Name)
	} else if err != nil {
		return nil, err
	}

	if j.Started = time.Now(); j.Attempt == nil {
		if err := j.nameFile(j.instructions); err != nil {
			return nil, err
		}
	}
	_ = os.Remove(j.path(j.dirs, copyFile)) // an earlier job's, of the same name
	if j.log, err = os.OpenFile(j.path(j.dirs, logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600); err == nil {
		err = j.save(j.dirs)
	}
	if err == nil && j.Attempt == nil {
		err = j.instructions.claim(j.File)
	}
	if err != nil {
		_ = os.RemoveAll(j.path(j.dirs, ""))
		return nil, err
	}
	// Without the copy, only a file that the agent deletes is not put back.
	_ = disk.WriteFile(j.path(j.dirs, copyFile), j.instructions.content, 0o600)
	return j.log, nil
}

func (j *Job) lock(path string) (err error) {
	for range 10 { // whoever lists or follows jobs holds the lock for a moment
		var f *os.File
		if f, err = disk.TryLock(path); err == nil {
			j.locks = append(j.locks, f)
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

func (j *Job) release() {
	for _, f := range append(j.locks, j.log) {
		_ = f.Close()
	}
}

// reportPath is where the agent is to write its report, when that is in the user's own folder.
func (j *Job) reportPath() string {
	return filepath.Join(j.settings.StartFolder(), j.instructions.reportName())
}

// keepEarlierReport makes way for this job's report.
func (j *Job) keepEarlierReport() error {
	if j.settings.Fresh || j.Attempt != nil || j.settings.From.ID != "" {
		return nil
	}
	moved, err := setAside(j.reportPath())
	for _, name := range moved {
		j.display.say("the earlier report is now %s", name)
	}
	return err
}

// ensureReport leaves a report in the folder, whether or not the agent wrote one.
func (j *Job) ensureReport() error {
	if j.settings.Fresh || j.settings.Review || j.Attempt != nil || j.Outcome == NotStarted {
		return nil
	}
	project, err := nofollow.OpenResolved(j.Project)
	if err != nil {
		return err
	}
	defer project.Close()
	if err := create(project, filepath.Join(j.settings.Subfolder, j.instructions.reportName()), []byte(j.ownReport())); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A link of the guest's would lead the user's notify command to any file of the host.
	if info, err := os.Lstat(j.reportPath()); err == nil && info.Mode().IsRegular() {
		j.Report = j.reportPath()
	}
	return nil
}

// Instructions returns the path of the job's file, before it is claimed.
func (j *Job) Instructions() string { return j.instructions.Path }
