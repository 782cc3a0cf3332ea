package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/wall/seatbelt"
)

// launchSeatbelt is launch for the process wall of macOS, which has no supervisor.
func (a *app) launchSeatbelt(ctx context.Context, request launch.Request) error {
	request.Dirs, request.Confirm = a.dirs, a.confirm
	spec, err := launch.Spec(ctx, request)
	if err != nil {
		return err
	}
	authority, err := ca.LoadOrCreate(a.dirs.CA())
	if err != nil {
		return err
	}
	if spec.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, spec.Timeout)
		defer cancel()
	}
	a.say("on macOS the process wall keeps no receipt, and nothing can be undone")
	status, err := seatbelt.Sandbox{
		Plan: *spec.Wall, Folders: spec.Folders, Files: append(spec.Files, authority.GuestFiles()...), Env: spec.Env, Args: spec.Args,
		Private: []string{a.dirs.Config, a.dirs.Data, a.dirs.State},
		Gateway: gateway.Config{Policy: spec.Policy, Secrets: spec.Secrets, CA: authority, PricesFile: filepath.Join(a.dirs.Config, meter.PricesName)},
	}.Run(ctx)
	if os.IsTimeout(ctx.Err()) {
		status = supervisor.StatusTimeout
	}
	if err != nil || status == 0 {
		return err
	}
	return exitStatus(status)
}
