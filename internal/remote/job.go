package remote

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// A jobHandle is a job on a server, which has its sandbox for only a part of its time.
type jobHandle struct {
	*handle
	// followed says that its log has been read to the end.
	followed bool
}

func (j *jobHandle) Follow(ctx context.Context, screen io.Writer) error {
	err := j.host.log(ctx, j.task, true, func(_ wire.Kind, data []byte) error {
		_, _ = screen.Write(data) // a job outlives whoever reads its progress
		return nil
	})
	if ctx.Err() != nil || errors.Is(err, sandbox.ErrLost) {
		return j.goesOn(err)
	}
	if j.followed = true; err != nil { // it may have an outcome all the same
		j.host.Say(err.Error())
	}
	return nil
}

func (j *jobHandle) Interrupt(ctx context.Context) error {
	return j.host.do(ctx, link.Request{Task: j.task.ID, Interrupt: true})
}

func (j *jobHandle) Stop(ctx context.Context, how sandbox.Stop) (sandbox.Ending, error) {
	if j.gone != nil && j.task.Job.Attempt == nil && j.Interrupt(ctx) == nil { // it had no sandbox yet
		return j.Wait(ctx)
	}
	return j.handle.Stop(ctx, how)
}

func (j *jobHandle) Wait(ctx context.Context) (none sandbox.Ending, _ error) {
	if !j.followed {
		if err := j.Follow(ctx, io.Discard); err != nil {
			return none, err
		}
	}
	if _, err := j.ended(ctx, none, nil); err != nil {
		return none, err
	}
	t, err := Of(j.task.Receipt)
	if err != nil {
		return none, err
	}
	if t.Receipt.Running() {
		j.sayUntethered()
	}
	if t.Job.Outcome == job.Running {
		return none, fmt.Errorf("%s did not say how the job ended; `jetable attach %s` asks again", j.host.name, j.name)
	}
	return sandbox.Ending{Code: t.Job.Outcome.Status()}, nil
}
