package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/driver"
)

// Imported returns the request's image, if that is an imported disk.
func (r Request) Imported() (base image.Image, ok bool) {
	base, err := r.Store().Get(r.Settings.Image)
	return base, err == nil && base.Foreign != nil
}

func (r Request) checkImported() error {
	if !slices.Equal(r.Args, []string{driver.Console}) {
		return fmt.Errorf("%s is an imported disk, in which jetable can run nothing; start it with `jetable run --image %[1]s` and no command", r.ImageName())
	}
	if !r.Settings.Isolation.Has(settings.Boots) {
		return fmt.Errorf("%s is an imported disk, which only a virtual machine can boot; give --isolation vm", r.ImageName())
	}
	return nil
}

// completeImported is Complete for an imported disk, which has a network and nothing else of the host's.
func (r Request) completeImported(ctx context.Context, spec *supervisor.Spec, base image.Image) (err error) {
	if err := r.checkImported(); err != nil { // the name may have changed hands since Begin
		return err
	}
	s := r.Settings
	// These may come from a file that was written for other sandboxes. Without them the machine can only do less.
	if unused := s.Asked(settings.NeedsGuestProgram); len(unused) > 0 {
		progress.Say(fmt.Sprintf("%s is an imported disk, so it gets none of: %s", spec.Image, strings.Join(slices.Sorted(slices.Values(unused)), ", ")))
	}
	r.Settings.Secrets = nil
	if err := r.connect(spec, base); err != nil {
		return err
	}
	spec.Env, spec.Files, spec.Secrets, spec.Publish = nil, nil, nil, r.published()
	r.Settings.Disk = max(s.Disk, settings.Size(base.Size))
	return r.enclose(ctx, spec, base)
}
