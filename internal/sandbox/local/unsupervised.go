package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/driver"
)

// IsUnsupervised reports whether the settings' wall runs one command, with no supervisor.
func (h Host) IsUnsupervised(s settings.Settings) bool {
	_, ok := wall.As[driver.Runner](s.Isolation)
	return ok
}

// RunUnsupervised stands for Start behind such a wall. It runs the request's
// command on this process's streams, and returns its exit status.
func (h Host) RunUnsupervised(ctx context.Context, r sandbox.Request) (status int, err error) {
	runner, ok := wall.As[driver.Runner](r.Settings.Isolation)
	if !ok {
		return 0, fmt.Errorf("the %s wall needs a supervisor", r.Settings.Isolation)
	}
	p, err := h.Prepare(r)
	if err == nil {
		p.sayAgent()
		err = p.Make(ctx)
	}
	if err != nil {
		return 0, err
	}
	spec, d := p.Spec, h.Dirs
	authority, err := ca.LoadOrCreate(d.CA())
	if err != nil {
		return 0, err
	}
	lent, err := os.MkdirTemp("", "jetable-login-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(lent)
	if err := spec.LendLogin(hostpath.Resolved(lent)); err != nil {
		return 0, err
	}
	if spec.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, spec.Timeout)
		defer cancel()
	}
	h.Say("on macOS the process wall keeps no receipt, and nothing can be undone")
	status, err = runner.Run(ctx, spec.Machine, driver.Command{
		Folders: spec.Folders, Subfolder: spec.Subfolder, Files: append(spec.Files, authority.GuestFiles()...), Env: spec.Env, Args: spec.Args,
		Gateway: gateway.Config{Policy: spec.Policy, Secrets: spec.Secrets, Login: spec.Login, CA: authority, CacheDir: d.Packages(), PricesFile: filepath.Join(d.Config, meter.PricesName)},
	})
	if os.IsTimeout(ctx.Err()) {
		status = sandbox.StatusTimeout
	}
	return status, err
}
