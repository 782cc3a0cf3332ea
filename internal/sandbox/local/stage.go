package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// recipePatience keeps a script that hangs from holding up every start that waits for its image.
const recipePatience = 3 * time.Hour

// A stage is a sandbox whose disk may become an image. It has no secret, and
// no folder unless its settings have a project.
type stage struct {
	*Sandbox
	store image.Store
}

func (b Builder) openStage(ctx context.Context, machine driver.Plan) (stage, error) {
	spec, err := b.Stage(machine)
	if err != nil {
		return stage{}, err
	}
	s, err := At(b.Dirs).boot(ctx, spec)
	return stage{s, b.Store()}, err
}

// bootStage does without a template, whose disk would be one more layer for good.
func (b Builder) bootStage(ctx context.Context, base image.Image) (stage, error) {
	plan, err := b.PlanStage(ctx, base, false)
	if err != nil {
		return stage{}, err
	}
	return b.openStage(ctx, plan)
}

// An exitError is a script's status.
type exitError int

func (e exitError) Error() string { return fmt.Sprint("status ", int(e)) }

// script has root run a script, which must succeed.
func (w stage) script(ctx context.Context, script string, output io.Writer) error {
	return asRoot(ctx, w, script, sandbox.Command{Stdout: output, Stderr: output})
}

// asRoot is script for any sandbox, and with any streams.
func asRoot(ctx context.Context, s sandbox.Sandbox, script string, streams sandbox.Command) error {
	ctx, cancel := context.WithTimeoutCause(ctx, recipePatience, fmt.Errorf("it took over %s", recipePatience))
	defer cancel()
	streams.Exec = wire.Exec{Args: []string{"/bin/sh", "-ec", script}, Root: true, Chore: streams.Chore, Env: []string{"DEBIAN_FRONTEND=noninteractive"}}
	status, err := sandbox.Run(ctx, s, streams)
	if err == nil && status != 0 {
		err = exitError(status)
	}
	return err
}

// close ends the sandbox. Unless its work has failed, its disk becomes the image with that ID.
func (w stage) close(failure error, id, note string) (image.Image, error) {
	if failure != nil {
		_, err := w.Stop(context.Background(), supervisor.Stop{Code: supervisor.StatusFailed})
		return image.Image{}, errors.Join(failure, err)
	}
	ending, err := w.Stop(context.Background(), supervisor.Stop{Commit: &supervisor.Commit{ID: id, Note: note}})
	if err == nil && ending.Reason != "" {
		err = errors.New(ending.Reason)
	}
	if err != nil {
		return image.Image{}, fmt.Errorf("cannot keep the machine's disk: %w", err)
	}
	return w.store.ByID(id)
}
