package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/launch"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A Builder makes and changes images, in sandboxes where it has to. Those are booted directly, and never through Start.
type Builder struct{ launch.Request }

// Builder returns one whose sandboxes have these settings, which name no project.
func (h Host) Builder(s settings.Settings) Builder {
	return Builder{h.request(sandbox.Request{Settings: s})}
}

// base returns the request's image, or what stands for one behind a wall that has none.
func (b *Builder) base(ctx context.Context) (image.Image, error) {
	if imported, ok := b.Imported(); ok {
		return imported, nil
	}
	if b.Settings.Isolation.Has(settings.HostFiles) {
		return b.hostImage(ctx)
	}
	return b.image(ctx)
}

// image returns what the sandbox is a copy of: the named image with the project's
// tools on it, and then its agent. It adds to the request what a dev container needs at each start.
func (b *Builder) image(ctx context.Context) (image.Image, error) {
	s := b.Settings
	if err := image.CheckPackages(s.Packages); err != nil {
		return image.Image{}, err
	}
	source, _ := oci.Parse(b.ImageName(), s.Project)
	base, err := b.named(ctx, string(source))
	if err == nil {
		base, err = b.withTools(ctx, string(source), base, false)
	}
	m := &making{Builder: b, image: base, env: base.Env}
	if err == nil && s.DevContainer != nil {
		err = m.addDevContainer(ctx)
	}
	if packages := printable.Words(slices.Sorted(slices.Values(s.Packages))); err == nil && packages != "" {
		err = m.apply(ctx, Recipe{Title: "installing " + packages, Script: fmt.Sprintf(installPackages, packages)})
	}
	// Whoever names an OCI image has chosen its tools.
	if err == nil && len(s.Toolchain) > 0 && (base.Digest == "" || source == image.DefaultName) {
		err = m.addToolchain(ctx)
	}
	for _, step := range []func(context.Context) error{m.setUp, m.addAgents, m.addKept} {
		if err == nil {
			err = step(ctx)
		}
	}
	if m.image.Env = m.env; err == nil && s.DevContainer != nil {
		m.image.Env = b.Settings.DevContainer.Environment(m.env, b.UsersVariable)
		b.Files = slices.Concat(b.Files, b.startFiles(true))
	}
	return m.image, err
}

// making is an image on its way from a name to a sandbox.
type making struct {
	*Builder
	image image.Image
	// env holds the image's variables so far, without those of devcontainer.json.
	env []string
}

// parent returns the image to apply a recipe to.
func (m *making) parent(recipe Recipe) image.Image {
	parent := m.image
	// An image that other projects use must owe nothing to this one's variables, and none may keep the host's.
	if recipe.inProject || recipe.alone || parent.Project != "" {
		if parent.Env = m.env; m.Settings.DevContainer != nil && !recipe.readOnly {
			parent.Env = m.Settings.DevContainer.Environment(m.env, nil)
		}
	}
	return parent
}

func (m *making) apply(ctx context.Context, recipe Recipe) (err error) {
	m.image, err = m.derive(ctx, m.parent(recipe), recipe)
	return err
}

func (m *making) setUp(ctx context.Context) error {
	first, scripts := "", m.Settings.Setup
	if container := m.Settings.DevContainer; container != nil {
		first, scripts = container.SetupScript()
		scripts = append(scripts, m.Settings.Setup...)
	}
	if first == "" && len(scripts) == 0 {
		return nil
	}
	return m.apply(ctx, Recipe{Title: "running the project's setup", Script: first + setupScript(scripts), inProject: true, started: true})
}

func (m *making) addAgents(ctx context.Context) error {
	for _, install := range m.Installs {
		if err := m.apply(ctx, Recipe{Title: install.Title, Script: install.Script, agent: true}); err != nil {
			return err
		}
	}
	return nil
}

// named returns the current version of a name or an oci.Source, which it gets first if it has to.
func (b Builder) named(ctx context.Context, name string) (image.Image, error) {
	if source, ok := oci.Parse(name, ""); ok {
		return b.Pull(ctx, image.Pull{Name: name, Source: source, IfNeeded: true})
	}
	if found, err := b.Store().Get(name); name != image.DefaultName || !errors.Is(err, image.ErrNotFound) {
		return found, err
	}
	return b.Build(ctx, Build{Name: name, ifMissing: true})
}

// Pull gets an OCI image, and the default image first if its kernel is needed.
func (b Builder) Pull(ctx context.Context, pull image.Pull) (image.Image, error) {
	pull.Default = func() (image.Image, error) {
		found, err := b.named(ctx, image.DefaultName)
		if err == nil && found.Foreign != nil {
			err = errors.New("the default image is an imported disk, and has no kernel to lend; run `jetable image build`")
		}
		return found, err
	}
	return b.Store().Pull(ctx, pull)
}

const installPackages = `if command -v apt-get >/dev/null; then
	apt-get update -q
	apt-get install -qy --no-install-recommends %[1]s
	apt-get clean
elif command -v apk >/dev/null; then
	apk add --no-cache %[1]s
else
	echo "this image has neither apt nor apk; install its packages with setup instead" >&2
	exit 1
fi`

// setupScript runs each script in the user's home, which is the user's again at the next boot.
func setupScript(scripts []string) string {
	text := "export HOME=" + wire.Home + "\nshell=$(command -v bash || echo /bin/sh)\n"
	for _, script := range scripts {
		text += `"$shell" -ec ` + printable.Word(script) + "\n"
	}
	return text + handOver
}

// handOver gives the user what root has made in guest-only folders, and where language images keep their caches.
const handOver = `for dir in /var/lib/jetable/guest-only/*/data "$GOPATH" "$CARGO_HOME" "$RUSTUP_HOME"; do
	[ ! -d "$dir" ] || chown -hR ` + wire.User + `:` + wire.User + ` "$dir" || :
done
`
