package local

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
func (b Builder) Build(ctx context.Context, build Build) (built image.Image, err error) {
	if err := errors.Join(image.CheckName(build.Name), image.CheckPackages(build.Packages)); err != nil {
		return built, err
	}
	store := b.Store()
	lock, err := store.Lock(ctx, build.Name)
	if err != nil {
		return built, err
	}
	defer lock.Close()
	if built, err := store.Get(build.Name); build.ifMissing && !errors.Is(err, image.ErrNotFound) {
		return built, err
	}
	if build.From == "" && image.UsesMmdebstrap() {
		built, err = store.Bootstrap(ctx, build.Name, build.Contents)
	} else {
		built, err = b.buildInside(ctx, build)
	}
	if err != nil {
		return built, err
	}
	return built, store.Name(build.Name, built)
}

// buildInside starts from Debian's OCI image, and installs the rest in a sandbox.
func (b Builder) buildInside(ctx context.Context, build Build) (image.Image, error) {
	maker, err := b.maker(Recipe{})
	if err != nil {
		return image.Image{}, err
	}
	store := b.Store()
	source, _ := oci.Parse(cmp.Or(build.From, image.DebianImage()), b.Settings.Project)
	seed, script, err := store.Seed(ctx, source, build.Contents)
	if err != nil {
		return seed, err
	}
	steps := []image.Image{seed}
	defer func() { _ = store.Remove(steps) }() // the result has its own links to their files

	step := progress.Begin("building the image " + build.Name + " in a sandbox, which takes some minutes")
	maker.Settings.Disk = max(buildSize, settings.Size(seed.Size))
	w, err := maker.bootStage(ctx, seed)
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
	return store.Extend(image.NewID(), built, nil, built.Size, build.String())
}

// buildSize has room for many packages, and is the smallest disk that the image's sandboxes can have.
const buildSize = 8 * settings.GiB
