package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/settings"
)

// A Build makes the next version of a name afresh, from Debian's packages.
type Build struct {
	Name string
	image.Contents
	// From is an OCI image of Debian to start from. If it is empty, the host decides.
	From string

	ifMissing bool
}

// Build carries one out.
func (r Request) Build(ctx context.Context, b Build) (built image.Image, err error) {
	if err := errors.Join(image.CheckName(b.Name), image.CheckPackages(b.Packages)); err != nil {
		return built, err
	}
	store := r.store()
	lock, err := store.Lock(ctx, b.Name)
	if err != nil {
		return built, err
	}
	defer lock.Close()
	if built, err := store.Get(b.Name); b.ifMissing && !errors.Is(err, image.ErrNotFound) {
		return built, err
	}
	if b.From == "" && image.UsesMmdebstrap() {
		built, err = store.Bootstrap(ctx, b.Name, b.Contents)
	} else {
		built, err = r.buildInside(ctx, b)
	}
	if err != nil {
		return built, err
	}
	return built, store.Name(b.Name, built)
}

// buildInside starts from Debian's OCI image, and installs the rest in a sandbox.
func (r Request) buildInside(ctx context.Context, b Build) (image.Image, error) {
	maker, err := r.maker(Recipe{})
	if err != nil {
		return image.Image{}, err
	}
	store := r.store()
	source, _ := oci.Parse(cmp.Or(b.From, image.DebianImage()), r.Settings.Project)
	seed, script, err := store.Seed(ctx, source, b.Contents)
	if err != nil {
		return seed, err
	}
	steps := []image.Image{seed}
	defer func() { _ = store.Remove(steps) }() // the result has its own links to their files

	step := progress.Begin("building the image " + b.Name + " in a sandbox, which takes some minutes")
	maker.Settings.Disk = max(buildSize, settings.Size(seed.Size))
	w, err := maker.bootWorkshop(ctx, seed)
	if err != nil {
		return seed, step.End(err)
	}
	// Only Debian's packages have run in this guest, so it is believed about its mirrors.
	var npm, pip strings.Builder
	if err = w.script(ctx, script, step); err == nil {
		err = errors.Join(w.script(ctx, "cat /var/lib/jetable/mirrors.npm", &npm), w.script(ctx, "cat /var/lib/jetable/mirrors.pip", &pip))
	} else if ctx.Err() == nil {
		err = fmt.Errorf("cannot build the image: %w; check the network and the mirror, then run jetable again", err)
	}
	built, err := w.close(err, image.NewID(), "")
	if err := step.End(err); err != nil {
		return built, err
	}
	steps = append(steps, built)
	built.Mirrors.Npm, built.Mirrors.Pip = strings.TrimSpace(npm.String()), strings.Fields(pip.String())
	return store.Extend(image.NewID(), built, nil, built.Size, b.String())
}

// buildSize has room for many packages, and is the smallest disk that the image's sandboxes can have.
const buildSize = 8 * settings.GiB
