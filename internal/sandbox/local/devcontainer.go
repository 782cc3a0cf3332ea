package local

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings/devcontainer"
	"github.com/jetable/jetable/internal/settings/dockerfile"
	"github.com/jetable/jetable/internal/wire"
)

// addDevContainer builds the Dockerfile, and then adds the features, the services and the image's own user.
func (m *making) addDevContainer(ctx context.Context) error {
	container := m.Settings.DevContainer
	var inputs []input
	fetched := map[string]feature{}
	features, err := container.Resolve(func(source string) (_ string, err error) {
		fetched[source], err = m.feature(ctx, source)
		return fetched[source].Manifest, err
	})
	if err != nil {
		return err
	}
	container = container.With(m.image.DevContainer, features)
	if len(container.Unsupported) > 0 {
		progress.Say(printable.Line("left out of devcontainer.json: " + strings.Join(container.Unsupported, ", ")))
	}
	if container.Build != nil {
		if err := m.build(ctx, *container.Build); err != nil {
			return err
		}
	}
	if m.Settings.DevContainer = container; container.User() != "" {
		m.Alias = &wire.Alias{Name: container.User(), Home: wire.Home}
	}

	script, env := container.InstallScript(features, m.env)
	recipe := Recipe{Title: "making the project's dev container", Script: script, inProject: true, readOnly: true}
	for _, f := range features {
		if stored, ok := fetched[f.Source]; ok {
			inputs = append(inputs, fileInput(f.Dir(), stored.path, stored.Digest))
		}
		recipe.hosts = devcontainer.FeatureRules()
	}
	for _, service := range container.Services {
		inputs = append(inputs, m.serviceInput(service))
	}
	if recipe.inputs = inputs; script != "" || len(inputs) > 0 {
		err = m.apply(ctx, recipe)
	}
	m.env = env
	return err
}

// build applies a Dockerfile's target stage to the image, which is its base.
func (m *making) build(ctx context.Context, build dockerfile.Build) error {
	plan, err := build.Plan(m.image.Arch, m.env)
	if err != nil {
		return err
	}
	recipe := Recipe{Title: "building the project's Dockerfile", Script: devcontainer.FreeUserID + plan.Script, inProject: true, readOnly: true}
	for _, i := range plan.Imports {
		in, err := m.importInput(ctx, i)
		if err != nil {
			return err
		}
		recipe.inputs = append(recipe.inputs, in)
	}
	if plan.Script != "" {
		err = m.apply(ctx, recipe)
	}
	m.env = plan.Env
	return err
}

// importInput is what COPY --from reads. An earlier stage is built as an image of its own, and a sandbox of that sends the files.
func (m *making) importInput(ctx context.Context, i dockerfile.Import) (in input, err error) {
	reference := i.Image
	if i.Stage != nil {
		reference, _ = i.Stage.Base(m.image.Arch) // Plan has read it
	}
	if reference, err = devcontainer.Reference(reference); err != nil || i.Stage == nil {
		return m.imageInput(i.Dir, reference, "", nil), err
	}
	earlier := &making{Builder: m.Builder}
	if earlier.image, err = m.named(ctx, reference); err != nil {
		return in, err
	}
	earlier.env = earlier.image.Env
	err = earlier.build(ctx, *i.Stage)
	return input{i.Dir, earlier.image.ID + i.Export, func(ctx context.Context, archive io.Writer) error {
		maker, err := m.maker(Recipe{})
		if err != nil {
			return err
		}
		maker.Settings.Disk, maker.Settings.Offline = m.workingSize(earlier.image), true
		w, err := maker.bootStage(ctx, earlier.image)
		if err != nil {
			return err
		}
		defer w.Stop(context.WithoutCancel(ctx), sandbox.Stop{Kill: true}) //nolint:errcheck // nothing of it is kept
		said := &remarks{}
		if err := asRoot(ctx, w, i.Export, sandbox.Command{Stdout: archive, Stderr: said}); err != nil {
			return fmt.Errorf("COPY --from: %w: %s", err, said)
		}
		return nil
	}}, err
}

// serviceInput is the service's image, with the script that runs it.
func (m *making) serviceInput(s devcontainer.Service) input {
	key := fmt.Sprintf("%q", [][]string{s.Env, s.Entrypoint, s.Command, s.Health, {s.User, s.Dir}})
	return m.imageInput(s.Root(), s.Image, key, func(found *oci.Image, out *tar.Writer) error {
		script := s.Script(found.Config)
		if err := out.WriteHeader(&tar.Header{Name: devcontainer.ServiceScript, Mode: 0o600, Size: int64(len(script))}); err != nil {
			return err
		}
		_, err := io.WriteString(out, script)
		return err
	})
}
