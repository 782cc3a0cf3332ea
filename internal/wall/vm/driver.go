package vm

import (
	"context"
	"os"
	"runtime"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/qemu"
)

// Driver is the wall that is a virtual machine, under QEMU.
type Driver struct{}

// The optional interfaces are asked for at run time, so a method that changed would be missed in silence.
var (
	_ interface {
		driver.Persister
		driver.Collector
	} = Driver{}
	_ interface {
		driver.Saver
		driver.Committer
		driver.Watcher
		driver.Explainer
	} = (*Machine)(nil)
)

// Check implements driver.Driver.
func (Driver) Check(driver.Request) (string, error) { return qemu.Program(runtime.GOARCH) }

// Plan implements driver.Driver.
func (Driver) Plan(ctx context.Context, r driver.Request) (driver.Plan, error) {
	plan := r.Plan()
	own, err := NewPlan(ctx, r.Dirs, plan.Shape)
	if err == nil && !r.NoTemplate && r.Image.Foreign == nil {
		own, err = own.WithTemplate(ctx)
	}
	if err != nil {
		return plan, err
	}
	plan.Shape, plan.UID, plan.GID = own.Shape, own.UID, own.GID
	return driver.With(plan, own)
}

// planOf undoes Driver.Plan.
func planOf(plan driver.Plan) (Plan, error) {
	own, err := driver.Read[Plan](plan)
	own.Shape, own.Dirs, own.UID, own.GID = plan.Shape, plan.Dirs, plan.UID, plan.GID
	return own, err
}

func running(m *Machine, err error) (*driver.Running, error) {
	if err != nil {
		return nil, err
	}
	return &driver.Running{Process: m, Guest: m.Guest, Share: m.Share, Network: m.Network, Resumed: m.Resumed, Notice: m.Notice()}, nil
}

// Start implements driver.Driver.
func (Driver) Start(ctx context.Context, plan driver.Plan, dir string) (*driver.Running, error) {
	own, err := planOf(plan)
	if err != nil {
		return nil, err
	}
	return running(Start(ctx, own, dir, plan.OftenCopied))
}

// Keep implements driver.Persister.
func (Driver) Keep(ctx context.Context, plan driver.Plan, dir string) (*driver.Running, error) {
	own, err := planOf(plan)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return running(Keep(ctx, own, dir))
}

// Open implements driver.Persister. It reads only the shape, since the rest may have changed with this computer.
func (Driver) Open(ctx context.Context, plan driver.Plan, dir string) (*driver.Running, error) {
	return running(Open(ctx, Plan{Shape: plan.Shape, Dirs: plan.Dirs}, dir))
}

// Copy implements driver.Persister.
func (Driver) Copy(plan driver.Plan, from, to string) error {
	return Copy(Plan{Shape: plan.Shape}, from, to)
}

// HasMemory implements driver.Persister.
func (Driver) HasMemory(dir string) bool { return IsSaved(dir) }

// SameMemory implements driver.Persister.
func (Driver) SameMemory(a, b string) bool { return SameMemory(a, b) }

// ForgetMemory implements driver.Persister.
func (Driver) ForgetMemory(dir string) error { return ForgetMemory(dir) }

// Collect implements driver.Collector.
func (Driver) Collect(d dirs.Dirs, dryRun bool, drop func(imageID string, used time.Time) bool) int64 {
	return CollectTemplates(d.Templates(), dryRun, drop) + collectUnpacked(d.Sandboxes(), dryRun)
}

// Commit implements driver.Committer.
func (m *Machine) Commit() ([]string, error) {
	if err := m.Pause(); err != nil {
		return nil, err
	}
	m.end()
	return m.Overlays, nil
}

// Fault implements driver.Explainer.
func (m *Machine) Fault() string {
	if m.OutOfSpace() {
		return qemu.NoSpace
	}
	return ""
}
