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
	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/wire"
)

// JobFlag has link.Command run one job, which it is told of on descriptor 3.
const JobFlag = "job"

func (t *task) start(ctx context.Context, s *link.Stream, r link.Request) {
	defer t.prepared()
	if r.Start.Job != nil {
		t.spawnJob(s, r)
		return
	}
	answer(s, func() (link.Started, error) {
		started, err := t.startSandbox(ctx, *r.Start)
		if err != nil && t.receipt() == nil {
			_ = removeAll(t.dir)
		}
		return started, err
	})
}

// request returns what the user asks for, with this computer's paths, and records the task.
func (t *task) request(start link.Start, jobID int) (r launch.Request, err error) {
	if r.Settings, err = start.Settings.Unpack(); err != nil {
		return r, unknown(err)
	}
	b := start.Forwarded
	if len(b.Folders) == 0 || t.Name != "" {
		return r, errors.New("the task has no folder, or has started already")
	}
	b.Root, b.PricesFile = t.file(filesDir), t.file(meter.PricesName)
	if start.Prices != nil {
		err = os.WriteFile(b.PricesFile, start.Prices, 0o600)
	}
	if b.SSH != nil || start.Repository != "" {
		b.SSH = &sshagent.Grant{OnServer: true, Socket: t.file(agentSockets)}
	}
	if err == nil && start.Repository != "" {
		err = t.grantDeployKey(b.SSH, start.Repository)
	}
	if err != nil {
		return r, err
	}
	r.Settings.Project = t.copyOf(b.Folders[0].Host)
	r.Dirs, r.Forwarded, r.Secrets, r.Args = t.dirs, &b, b.Secrets, start.Args
	r.Confirm = func(string) error { return nil } // the user's computer has asked
	t.record = record{Version: recordVersion, Name: r.Settings.Name, Folders: b.Folders, Job: jobID}
	return r, errors.Join(disk.WriteJSON(t.file(recordFile), t.record), disk.Sync(t.file(recordFile)))
}

func (t *task) startSandbox(ctx context.Context, start link.Start) (started link.Started, err error) {
	request, err := t.request(start, 0)
	if err != nil {
		return started, err
	}
	if _, imported := request.Imported(); imported {
		return started, errors.New("an imported disk cannot be started from another computer; choose another --image")
	}
	if start.Agent {
		chosen, err := request.AddAgent()
		if err != nil {
			return started, err
		}
		if start.AgentRuns {
			request.Args = chosen.Plan.Command(start.Args...)
		}
		if start.AgentRuns && !chosen.Ready && len(start.Args) == 0 {
			started.Notices = append(started.Notices, chosen.Definition.SignInHelp())
		}
	}
	spec, err := launch.Spec(ctx, request)
	if err != nil {
		return started, err
	}
	s, err := sandbox.Start(ctx, spec)
	if err != nil {
		return started, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.started = append(t.started, s)
	if started.Record, started.Args = s.Record, request.Args; s.Notice != "" {
		started.Notices = append(started.Notices, s.Notice)
	}
	return started, nil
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
	j, err := t.claimJob(conn, *r.Start)
	if err != nil {
		_ = removeAll(t.dir)
	}
	reply(conn, err)
	if _ = conn.Close(); err == nil {
		j.Run(ctx, nil)
	}
	return err
}

// claimJob checks the job, and takes it once the user has taken their own file.
func (t *task) claimJob(user io.ReadWriter, start link.Start) (*job.Job, error) {
	request, err := t.request(start, os.Getpid())
	if err != nil {
		return nil, err
	}
	instructions, err := job.Adopt(t.file("instructions"), start.Job.File, start.Job.Content)
	if err != nil {
		return nil, err
	}
	j, err := job.New(instructions, request)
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
