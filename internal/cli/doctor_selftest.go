package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/jetable/jetable/internal/doctor/selftest"
	"github.com/jetable/jetable/internal/host/version"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/wall"
)

// selfTest ends with a line that says what was confirmed.
func (a *app) selfTest(ctx context.Context) error {
	ctx, stop := console.Interruptible(ctx)
	defer stop()
	err := selftest.Run(ctx, a.dirs, printCheck)
	if signalled, ok := errors.AsType[console.Signalled](err); ok {
		return exitStatus(signalled.Status())
	}
	outcome := "passed"
	if err != nil {
		outcome = "failed"
	}
	accel := wall.Accelerator(a.dirs) // only now, since the start may have found that KVM does not work
	fmt.Printf("self-test %s: jetable %s, %s/%s, accelerator %s\n", outcome, version.String(), runtime.GOOS, runtime.GOARCH, accel)
	return err
}
