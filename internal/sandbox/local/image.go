package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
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
func (b Builder) base(ctx context.Context) (image.Image, error) {
	if imported, ok := b.Imported(); ok {
		return imported, nil
	}
	if b.Settings.Isolation.Has(settings.HostFiles) {
		return b.hostImage(ctx)
	}
	return b.image(ctx)
}

// image returns what the sandbox is a copy of: the named image with the
// project's tools on it, and then its agent.
func (b Builder) image(ctx context.Context) (image.Image, error) {
	s := b.Settings
	if err := image.CheckPackages(s.Packages); err != nil {
		return image.Image{}, err
	}
	container := s.DevContainer
	if container != nil && len(container.Unsupported) > 0 {
		progress.Say(printable.Line("left out of devcontainer.json, as unsupported: " + strings.Join(container.Unsupported, ", ")))
	}
	source, _ := oci.Parse(b.ImageName(), s.Project)
	base, err := b.named(ctx, string(source))
	if err == nil {
		base, err = b.withTools(ctx, string(source), base, false)
	}
	if err != nil {
		return base, err
	}

	// stored may be kept in an image, and env has what is taken from the host.
	stored, env, scripts := base.Env, base.Env, s.Setup
	var recipes []Recipe
	if container != nil {
		if container.Build != nil {
			var script string
			if script, env, err = container.Build.Script(base.Arch, env); err != nil {
				return base, err
			}
			recipe := Recipe{Title: "building the project's Dockerfile", Script: freeUserID + script, inProject: true, readOnly: true}
			if base, err = b.derive(ctx, base, recipe); err != nil {
				return base, err
			}
		}
		stored, env = container.Environment(env, nil), container.Environment(env, b.UsersVariable)
		scripts = slices.Concat(container.Commands, scripts)
	}
	if len(s.Packages) > 0 {
		packages := printable.Words(slices.Sorted(slices.Values(s.Packages)))
		recipes = append(recipes, Recipe{Title: "installing " + packages, Script: fmt.Sprintf(installPackages, packages)})
	}
	if len(scripts) > 0 {
		recipes = append(recipes, Recipe{Title: "running the project's setup", Script: setupScript(scripts), inProject: true})
	}
	for _, install := range b.Installs {
		recipes = append(recipes, Recipe{Title: install.Title, Script: install.Script, agent: true})
	}
	for _, recipe := range recipes {
		// An image that other projects use must owe nothing to this one's variables.
		if recipe.inProject || base.Project != "" {
			base.Env = stored
		}
		if base, err = b.derive(ctx, base, recipe); err != nil {
			return base, err
		}
	}
	base.Env = env
	return base, nil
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

// freeUserID lets a Dockerfile make a user with the id that jetable's has, which is made again at each boot.
const freeUserID = `for file in /etc/passwd /etc/group /etc/shadow; do
	others=$(grep -v '^` + wire.User + `:' "$file" || :)
	printf '%s\n' ${others:+"$others"} >"$file"
done
`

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
