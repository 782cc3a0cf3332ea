// Package wall starts the guest program behind a wall, and hands back its streams.
// All that comes over them is hostile.
//
// No wall is given a shared folder or a network, so the share and the gateway apply the
// same rules behind each. Each is a package that implements package driver, and only
// this one names them. Callers ask what a wall has, or for an optional interface.
package wall

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/container"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/gvisor"
	"github.com/jetable/jetable/internal/wall/process"
	"github.com/jetable/jetable/internal/wall/seatbelt"
	"github.com/jetable/jetable/internal/wall/view"
	"github.com/jetable/jetable/internal/wall/vm"
)

// drivers has each wall's, by the host's system.
var drivers = map[settings.Wall]map[string]driver.Driver{
	settings.VM:        {"linux": vm.Driver{}, "darwin": vm.Driver{}},
	settings.GVisor:    {"linux": gvisor.Driver{}},
	settings.Container: {"linux": container.Driver{}},
	settings.Process:   {"linux": process.Driver{}, "darwin": seatbelt.Driver{}},
}

func driverOf(name settings.Wall) (driver.Driver, error) {
	switch d := drivers[name][runtime.GOOS]; {
	case d != nil:
		return d, nil
	case drivers[name] == nil:
		return nil, fmt.Errorf("this jetable does not know the %.40q wall; upgrade it, or use %s", name, settings.Choices(settings.Walls()))
	}
	return nil, fmt.Errorf("the %s wall needs Linux; use %s", name, settings.Choices(settings.WallsWith(settings.Boots)))
}

// As returns the wall's driver as one of the optional interfaces, if it is one.
func As[T any](name settings.Wall) (T, bool) {
	d, ok := drivers[name][runtime.GOOS].(T)
	return d, ok
}

// each returns every driver that is a T.
func each[T any]() (found []T) {
	for _, name := range settings.Walls() {
		if d, ok := As[T](name); ok {
			found = append(found, d)
		}
	}
	return found
}

// Check refuses a wall that is not installed, or that cannot give what is asked for.
// It returns the wall's program. It starts nothing, so the wall may yet fail to start.
func Check(r driver.Request) (program string, err error) {
	if err := r.Settings.CheckWall(); err != nil {
		return "", err
	}
	d, err := driverOf(r.Settings.Isolation)
	if err != nil {
		return "", err
	}
	return d.Check(r)
}

// ErrUntried means that only a real sandbox would show whether a wall works.
var ErrUntried = errors.New("the wall has not been started")

// Try starts a guest behind a wall that has passed Check. It needs no image. See ErrUntried.
func Try(ctx context.Context, r driver.Request) error {
	if trier, ok := As[driver.Trier](r.Settings.Isolation); ok {
		return trier.Try(ctx, r)
	}
	return ErrUntried
}

// Plan makes what a start needs and is missing.
func Plan(ctx context.Context, r driver.Request) (driver.Plan, error) {
	d, err := driverOf(r.Settings.Isolation)
	if err != nil {
		return driver.Plan{}, err
	}
	return d.Plan(ctx, r)
}

// Start starts a guest whose own files go in dir.
func Start(ctx context.Context, plan driver.Plan, dir string) (*driver.Running, error) {
	d, err := driverOf(plan.Wall())
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return d.Start(ctx, plan, dir)
}

// Shows reports whether a wall that has the host's files shows this one.
func Shows(r driver.Request, path string) (bool, error) {
	v, err := view.Of(r)
	return err == nil && v.Shows(path), err
}
