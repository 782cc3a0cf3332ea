package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/wire"
)

func (r Request) store() image.Store { return image.Store{Dir: r.Dirs.Images()} }

func (r Request) imageName() string { return cmp.Or(r.Settings.Image, image.DefaultName) }

// image returns what the sandbox is a copy of: the named image with the
// project's tools on it, and then the request's recipes.
func (r Request) image(ctx context.Context) (image.Image, error) {
	s := r.Settings
	if err := image.CheckPackages(s.Packages); err != nil {
		return image.Image{}, err
	}
	container := s.DevContainer
	if container != nil && len(container.Unsupported) > 0 {
		progress.Say(printable.Line("left out of devcontainer.json, as unsupported: " + strings.Join(container.Unsupported, ", ")))
	}
	source, _ := oci.Parse(r.imageName(), s.Project)
	base, err := r.named(ctx, string(source))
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
			if base, err = r.derive(ctx, base, recipe); err != nil {
				return base, err
			}
		}
		stored, env = container.Environment(env, nil), container.Environment(env, r.usersVariable)
		scripts = slices.Concat(container.Commands, scripts)
	}
	if len(s.Packages) > 0 {
		packages := printable.Words(slices.Sorted(slices.Values(s.Packages)))
		recipes = append(recipes, Recipe{Title: "installing " + packages, Script: fmt.Sprintf(installPackages, packages)})
	}
	if len(scripts) > 0 {
		recipes = append(recipes, Recipe{Title: "running the project's setup", Script: setupScript(scripts), inProject: true})
	}
	for _, recipe := range r.Recipes {
		recipe.agent = true
		recipes = append(recipes, recipe)
	}
	for _, recipe := range recipes {
		// An image that other projects use must owe nothing to this one's variables.
		if recipe.inProject || base.Project != "" {
			base.Env = stored
		}
		if base, err = r.derive(ctx, base, recipe); err != nil {
			return base, err
		}
	}
	base.Env = env
	return base, nil
}

// named returns the current version of a name or an oci.Source, which it gets first if it has to.
func (r Request) named(ctx context.Context, name string) (image.Image, error) {
	if source, ok := oci.Parse(name, ""); ok {
		return r.Pull(ctx, image.Pull{Name: name, Source: source, IfNeeded: true})
	}
	if found, err := r.store().Get(name); name != image.DefaultName || !errors.Is(err, image.ErrNotFound) {
		return found, err
	}
	return r.Build(ctx, Build{Name: name, ifMissing: true})
}

// Pull gets an OCI image, and the default image first if its kernel is needed.
func (r Request) Pull(ctx context.Context, pull image.Pull) (image.Image, error) {
	pull.Default = func() (image.Image, error) {
		found, err := r.named(ctx, image.DefaultName)
		if err == nil && found.Foreign != nil {
			err = errors.New("the default image is an imported disk, and has no kernel to lend; run `jetable image build`")
		}
		return found, err
	}
	return r.store().Pull(ctx, pull)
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
