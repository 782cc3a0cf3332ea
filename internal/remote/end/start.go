package end

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// JobFlag has link.Command run one job, which it is told of on descriptor 3.
const JobFlag = "job"

func (t *task) start(ctx context.Context, s *link.Stream, r link.Request) {
	defer t.prepared()
	if r.Start.Job != nil {
		if race := r.Start.Job.Race; race != nil {
			for _, id := range race.Tasks {
				defer (&task{End: t.End, id: id}).prepared()
			}
		}
		t.spawnJob(s, r)
		return
	}
	answer(s, func() (link.Started, error) {
		started, err := t.startSandbox(ctx, *r.Start)
		if err != nil && t.receipt() == nil {
			_ = disk.RemoveAll(t.dir)
		}
		return started, err
	})
}

// request returns what the user asks for, with this computer's paths, and records the task.
func (t *task) request(start link.Start, jobID int) (r sandbox.Request, err error) {
	if r.Settings, err = start.Settings.Unpack(); err != nil {
		return r, unknown(err)
	}
	f := start.Forwarded
	if len(f.Folders) == 0 || t.Name != "" {
		return r, errors.New("the task has no folder, or has started already")
	}
	f.Root, f.PricesFile = t.file(filesDir), t.file(meter.PricesName)
	if start.Prices != nil {
		err = os.WriteFile(f.PricesFile, start.Prices, 0o600)
	}
	if f.SSH != nil || start.Repository != "" {
		f.SSH = &sshagent.Grant{OnServer: true, Socket: t.file(agentSockets)}
	}
	if err == nil && start.Repository != "" {
		err = t.grantDeployKey(f.SSH, start.Repository)
	}
	if err != nil {
		return r, err
	}
	r.Settings.Project = t.copyOf(f.Folders[0].Host)
	r.Forwarded, r.Args, r.WithAgent, r.AgentRuns, r.SignIn = &f, start.Args, start.Agent, start.AgentRuns, start.SignIn
	if from := start.From; from != nil {
		if source, err := t.task(from.Task); err == nil && !source.status().Missing && source.receipt() != nil {
			r.Settings.From = settings.From{ID: source.receipt().ID, Turn: from.Turn, AtTurn: from.Turn != receipt.AsLeft}
		}
	}
	r.Confirm = func(string) error { return nil } // the user's computer has asked
	t.record = record{Version: recordVersion, Name: r.Settings.Name, Folders: f.Folders, Job: jobID}
	return r, errors.Join(disk.WriteJSON(t.file(recordFile), t.record), disk.Sync(t.file(recordFile)))
}

func (t *task) startSandbox(ctx context.Context, start link.Start) (started link.Started, err error) {
	request, err := t.request(start, 0)
	if err != nil {
		return started, err
	}
	host := local.At(t.dirs)
	if host.IsImported(request.Settings) {
		return started, errors.New("an imported disk cannot be started from another computer; choose another --image")
	}
	host.Notices = func(text string) { started.Notices = append(started.Notices, text) }
	s, err := host.Start(ctx, request)
	if err != nil {
		return started, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.started = append(t.started, s)
	info, err := s.Inspect(ctx)
	started.Record, started.Args = s.Record(), info.Args
	return started, err
}

// spawnJob hands the stream to a process in a session of its own. The request goes over a socket, since it holds secrets.
func (t *task) spawnJob(s *link.Stream, r link.Request) {
	conn, theirs, err := child.SocketPair()
	if err != nil {
		reply(s, err)
		return
	}
	defer conn.Close()
	self, err := os.Executable()
	command := exec.Command(self, link.Command, "--"+JobFlag)
	command.Dir, command.ExtraFiles, command.SysProcAttr = "/", []*os.File{theirs}, &syscall.SysProcAttr{Setsid: true}
	if err == nil {
		err = command.Start()
	}
	if _ = theirs.Close(); err == nil {
		go func() { _ = command.Wait() }()
		err = wire.Send(conn, r)
	}
	if err != nil {
		reply(s, fmt.Errorf("cannot start the job's process: %w", err))
		return
	}
	wire.Join(s, conn)
}

// RunJob is the process of one job.
func (e *End) RunJob(ctx context.Context) error {
	conn, err := child.Inherited(3)
	if err != nil {
		return err
	}
	ctx, stop := console.Interruptible(ctx)
	defer stop()
	r, err := readRequest(conn)
	if err != nil {
		return err
	}
	t, err := e.task(r.Task)
	if err != nil {
		return err
	}
	lock, err := disk.Lock(ctx, t.file(jobLock), nil)
	if err != nil {
		return err
	}
	defer lock.Close()
	if r.Start.Job.Race != nil {
		return t.runRace(ctx, conn, *r.Start)
	}
	j, err := t.claimJob(ctx, conn, *r.Start)
	if err != nil {
		_ = disk.RemoveAll(t.dir)
	}
	reply(conn, err)
	if _ = conn.Close(); err == nil {
		j.Run(ctx, nil)
	}
	return err
}

// claimJob checks the job, and takes it once the user has taken their own file.
func (t *task) claimJob(ctx context.Context, user io.ReadWriter, start link.Start) (*job.Job, error) {
	request, err := t.request(start, os.Getpid())
	if err != nil {
		return nil, err
	}
	instructions, err := job.Adopt(t.file("instructions"), start.Job.File, start.Job.Content)
	if err != nil {
		return nil, err
	}
	j, err := job.New(ctx, instructions, t.dirs, local.At(t.dirs), request)
	if err != nil {
		return nil, err
	}
	reply(user, nil)
	if _, err := wire.Receive[bool](user, wire.MaxReply); err != nil {
		return nil, err
	}
	log, err := j.Claim()
	if err == nil {
		_ = unix.Dup2(int(log.Fd()), 2)
	}
	return j, err
}
