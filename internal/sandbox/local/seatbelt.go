package local

import (
	"context"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wall/seatbelt"
)

// RunSeatbelt stands for Start behind the process wall of macOS, which has no supervisor.
// It runs the request's command on this process's streams, and returns its exit status.
func (h Host) RunSeatbelt(ctx context.Context, r sandbox.Request) (status int, err error) {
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
	if spec.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, spec.Timeout)
		defer cancel()
	}
	h.Say("on macOS the process wall keeps no receipt, and nothing can be undone")
	status, err = seatbelt.Sandbox{
		Plan: *spec.Wall, Folders: spec.Folders, Files: append(spec.Files, authority.GuestFiles()...), Env: spec.Env, Args: spec.Args,
		Private: []string{d.Config, d.Data, d.State},
		Gateway: gateway.Config{Policy: spec.Policy, Secrets: spec.Secrets, CA: authority, PricesFile: filepath.Join(d.Config, meter.PricesName)},
	}.Run(ctx)
	if os.IsTimeout(ctx.Err()) {
		status = sandbox.StatusTimeout
	}
	return status, err
}
