package local

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox"
)

// An Edit is a sandbox that can become the next version of its image. Other
// changes to that image wait for it, and sandboxes do not.
type Edit struct {
	Sandbox sandbox.Sandbox

	name  string
	base  image.Image
	stage stage
	lock  *os.File
}

// Edit opens a name or an oci.Source.
// The caller must Close the result.
func (b Builder) Edit(ctx context.Context, name string) (e *Edit, err error) {
	if _, err := b.named(ctx, name); err != nil {
		return nil, err
	}
	e = &Edit{name: name}
	if e.lock, err = b.Store().Lock(ctx, name); err != nil {
		return nil, err
	}
	if e.base, err = b.Store().Get(name); err == nil && e.base.Foreign != nil {
		err = fmt.Errorf("%s is an imported disk, which runs no commands of jetable's; change the disk, and import it again", name)
	}
	if err == nil {
		b.Settings.Disk, b.Settings.Secrets = max(b.Settings.Disk, b.workingSize(e.base)), nil
		e.base, err = b.withTools(ctx, name, e.base, true)
	}
	if err == nil {
		e.stage, err = b.bootStage(ctx, e.base)
	}
	if err != nil {
		_ = e.lock.Close()
		return nil, err
	}
	e.Sandbox = e.stage.Sandbox
	return e, nil
}

// Close ends the sandbox. Unless its work has failed, its disk becomes the next version, whose number is returned.
func (e *Edit) Close(failure error, note string) (version int, err error) {
	defer e.lock.Close()
	store := e.stage.store
	next, err := e.stage.close(failure, image.NewID(), note)
	if err == nil {
		err = store.Name(e.name, next)
	}
	if err != nil {
		return 0, err
	}
	h, err := store.History(e.name)
	return h.Current, err
}

// The kernel is held because the one that boots is not the one on the disk.
const update = `if command -v apt-get >/dev/null; then
	apt-mark hold "linux-image-cloud-$(dpkg --print-architecture)" >/dev/null 2>&1 || :
	apt-get update -q --error-on=any
	apt-get upgrade -qy --with-new-pkgs -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold
	apt-get clean
elif command -v apk >/dev/null; then
	apk upgrade --no-cache
else
	echo "this image has neither apt nor apk; get a newer one with jetable image pull" >&2
	exit 1
fi`

// Update upgrades an image's packages as its next version, and installs on
// that the latest of the agents that the last one had. It returns the version.
func (b Builder) Update(ctx context.Context, name string) (int, error) {
	e, err := b.Edit(ctx, name)
	if err != nil {
		return 0, err
	}
	step := progress.Begin("updating " + name)
	if err = e.stage.script(ctx, update, step); err != nil {
		err = fmt.Errorf("the update failed: %w; %s is as it was", err, name)
	}
	version, err := e.Close(err, "update")
	if err := step.End(err); err != nil {
		return 0, err
	}
	next, err := b.Store().Get(name)
	derived, listErr := b.Store().Unnamed()
	if err := errors.Join(err, listErr); err != nil {
		return version, err
	}
	for _, old := range derived {
		if old.Parent == e.base.ID && old.Agent != "" {
			_, agentErr := b.derive(ctx, next, Recipe{Title: "installing " + old.Note, Script: old.Agent, agent: true})
			err = errors.Join(err, agentErr)
		}
	}
	return version, err
}
