package seatbelt

import (
	"context"
	"errors"
	"os/exec"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/view"
)

// Driver is the process wall of macOS.
type Driver struct{}

var _ driver.Runner = Driver{}

type ownPlan struct {
	Program string    `json:"program"`
	View    view.View `json:"view"`
}

// Check implements driver.Driver.
func (Driver) Check(r driver.Request) (string, error) {
	if err := r.Settings.CheckNeed(settings.NeedsSupervisor, settings.WallsWith(settings.Boots)); err != nil {
		return "", err
	}
	return exec.LookPath("sandbox-exec")
}

// Plan implements driver.Driver.
func (d Driver) Plan(_ context.Context, r driver.Request) (driver.Plan, error) {
	plan := r.Plan()
	program, err := d.Check(r)
	if err != nil {
		return plan, err
	}
	shown, err := view.Of(r)
	if err != nil {
		return plan, err
	}
	plan.Env = shown.Env
	return driver.With(plan, ownPlan{program, shown})
}

// Start implements driver.Driver.
func (Driver) Start(context.Context, driver.Plan, string) (*driver.Running, error) {
	return nil, errors.New("on macOS the process wall runs only a command or an agent, on this terminal; use --isolation vm")
}

// Run implements driver.Runner.
func (Driver) Run(ctx context.Context, plan driver.Plan, c driver.Command) (int, error) {
	own, err := driver.Read[ownPlan](plan)
	if err != nil {
		return 0, err
	}
	return sandbox{Command: c, ownPlan: own, private: []string{plan.Dirs.Config, plan.Dirs.Data, plan.Dirs.State}}.run(ctx)
}
