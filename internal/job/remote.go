package job

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

// A Runner is a Host that runs jobs itself, so that they go on without this computer.
// Such a job works from a copy of its file. The user's own is claimed and marked all the same.
type Runner interface {
	// StartJob returns when the job has begun.
	StartJob(ctx context.Context, in *Instructions, r sandbox.Request) (Followed, error)
	Jobs(ctx context.Context) ([]Record, error)
	// StartRace returns when the attempts have been recorded. FindRace returns one that this computer started there.
	StartRace(ctx context.Context, e Entry) (Course, error)
	FindRace(name string) (Course, bool)
}

// Followed is the sandbox of a Runner's job, even before that has started. Wait gives the status of the job's outcome.
type Followed interface {
	sandbox.Sandbox
	// Follow writes the job's progress, as text, until it or ctx ends.
	Follow(ctx context.Context, screen io.Writer) error
	// Interrupt stops the job as Ctrl-C does.
	Interrupt(ctx context.Context) error
}

// Content returns the file as it was read.
func (in *Instructions) Content() []byte { return in.content }

// Prepare completes, and checks, the settings of a job that is to run on a server.
func Prepare(s *settings.Settings) error {
	if s.Fresh {
		return shareGit(s)
	}
	return nil
}

// Take claims the file for a job of that name.
func (in *Instructions) Take(name, project string) (r Record, err error) {
	r = Record{Version: recordVersion, Name: name, Project: project, Outcome: Running, Started: time.Now()}
	if err := r.nameFile(in); err != nil {
		return r, err
	}
	return r, in.claim(r.File)
}

// Entered returns the record of an attempt that a server is to run.
func (e Entry) Entered(i int) *Record {
	s := e.Requests[i].Settings
	return &Record{Version: recordVersion, Name: s.Name, Project: s.Project, Outcome: Running, Started: time.Now(), Attempt: e.Attempt(i)}
}

// Follow takes in what a server says of an attempt's progress, as text of a bounded length.
func (a *Attempt) Follow(theirs *Attempt) {
	cut := func(text string, most int) string { return strings.ToValidUTF8(text[:min(len(text), most)], "") }
	a.Stage, a.Words = Stage(printable.Line(cut(string(theirs.Stage), 16))), cut(theirs.Words, 4000)
	if v := theirs.Verdict; v != nil {
		a.Verdict = &Verdict{v.Status, cut(v.Output, 2*tailSize)}
	}
}

// Learn takes in how a server says that the job ended, and shows that in the name of the file that Take claimed.
func (r *Record) Learn(outcome Outcome, detail string) error {
	if !outcome.known() || outcome == Running {
		outcome = Crashed
	}
	r.Outcome, r.Detail, r.Ended = outcome, detail[:min(len(detail), maxLineBytes)], time.Now()
	if r.Attempt != nil {
		return nil
	}
	claimed := r.File
	r.File = withMark(claimed, outcome)
	folder, err := nofollow.OpenResolved(r.Folder)
	if err == nil {
		defer folder.Close()
		err = folder.Rename(filepath.Base(claimed), filepath.Base(r.File))
	}
	if errors.Is(err, fs.ErrNotExist) { // the user has tidied it away
		return nil
	}
	return err
}

// Adopt writes a copy of instructions in dir, and reads it.
func Adopt(dir, name string, content []byte) (*Instructions, error) {
	path := filepath.Join(dir, filepath.Base(name))
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, content, 0o600)); err != nil {
		return nil, err
	}
	return Read(path)
}
