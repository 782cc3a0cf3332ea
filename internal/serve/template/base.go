package template

import (
	"cmp"
	"context"
	"io"
	"path"
	"regexp"
	"runtime"
	"strings"

	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/interpreter"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
)

// A base is what a build begins as: a sandbox of a snapshot, or else of one of the server's images, after prepare if there is one.
type base struct {
	snapshot service.Snapshot
	image    string
	prepare  func(context.Context) error
	// key tells it from any other, and from its other versions.
	key   string
	close func()
}

// standIns are this server's templates for E2B's own images.
var standIns = map[string]string{"e2bdev/base": service.DefaultTemplate, "e2bdev/code-interpreter": interpreter.Template}

func (w *work) findBase(ctx context.Context) (base, error) {
	r := &w.recipe
	own, isOwn := standIns[strings.TrimSuffix(strings.TrimPrefix(r.Image, "docker.io/"), ":latest")]
	if r.Image != "" && !isOwn {
		return w.findImage(ctx)
	}
	name := cmp.Or(own, strings.TrimSuffix(r.Template, ":"+DefaultTag), service.DefaultTemplate)
	built, err := w.find(ctx, w.tenant, name, patience)
	if err != nil && service.KindOf(err) != service.NotFound {
		return base{}, err
	}
	from, err := w.tenant.Origin(ctx, name)
	if from.ID == "" {
		return base{image: name, key: "image " + name + " " + w.shelf.Version(name), close: func() {}}, err
	}
	if from.ID == built.ID && r.Start == "" {
		r.Start, r.Check = built.Start, cmp.Or(r.Check, built.Check)
	}
	// What runs in it has to make way for the steps, and for the start command.
	prepare := func(ctx context.Context) error {
		if err := w.run(ctx, "ending the start command", script("rm -f "+wire.BootTask)); err != nil {
			return err
		}
		return w.reboot(ctx)
	}
	return base{snapshot: from, prepare: prepare, key: "snapshot " + from.ID, close: func() {}}, err
}

// findImage asks the registry at each build, so that a tag that has moved is followed, and a login that was withdrawn gets nothing.
func (w *work) findImage(ctx context.Context) (base, error) {
	way, err := w.openWay()
	if err != nil {
		return base{}, err
	}
	refuse := func(err error) error {
		return service.Invalid.Errorf("cannot get the image %.300q: %.1000s", w.recipe.Image, printable.Text(way.explain(err)))
	}
	found, err := oci.Stranger{Transport: way, User: w.recipe.User, Password: w.recipe.Password}.Open(ctx, w.recipe.Image, runtime.GOARCH)
	if err == nil && found.Arch != runtime.GOARCH {
		err = service.Invalid.Errorf("it is for %s, and this server runs %s", found.Arch, runtime.GOARCH)
	}
	if err == nil {
		err = checkImageEnv(found.Env)
	}
	if err != nil {
		way.close()
		return base{}, refuse(err)
	}
	const dir = "/.jetable-image"
	prepare := func(ctx context.Context) error {
		done, err := w.unpacking.Take(ctx, w.tenant.Name)
		if err != nil {
			return err
		}
		err = found.Unpack(ctx, func(layer io.Reader) error { return w.unpack(ctx, wire.RoleLayer, dir, layer) }, w.log)
		if done(); err != nil {
			return refuse(err)
		}
		if err := w.run(ctx, "changing to the image", sandbox.Command{Exec: wire.Exec{Args: []string{wire.Self, wire.RoleBecome, dir}, Root: true, Dir: "/"}}); err != nil {
			return err
		}
		if err := w.reboot(ctx); err != nil {
			return err
		}
		return w.equip(ctx, found.Env)
	}
	key := "registry " + found.Digest + " " + w.shelf.Version(service.DefaultTemplate) // which has the kernel
	return base{image: service.DefaultTemplate, prepare: prepare, key: key, close: way.close}, nil
}

func checkImageEnv(env []string) error {
	const most, mostBytes = 1000, 64 << 10
	if len(env) > most || len(strings.Join(env, " ")) > mostBytes {
		return service.Invalid.Errorf("its ENV is over %d variables or %d KiB", most, mostBytes>>10)
	}
	return nil
}

// installTools gets what the SDK's commands and its checks need.
const installTools = `missing=
for pair in bash:bash curl:curl pgrep:procps; do
	command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0
echo "installing$missing, which E2B's SDK expects"
if command -v apt-get >/dev/null; then
	export DEBIAN_FRONTEND=noninteractive
	apt-get update -qq && apt-get install -qqy --no-install-recommends $missing && apt-get clean
elif command -v apk >/dev/null; then
	apk add -q --no-cache $missing
elif command -v dnf >/dev/null; then
	dnf install -qy $missing
else
	exit 1
fi`

// equip gives a registry's image its own variables, the sandbox's authority where its system looks for that, and the tools.
func (w *work) equip(ctx context.Context, env []string) error {
	var pairs []string
	var defaults strings.Builder
	plain := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); plain.MatchString(name) {
			pairs = append(pairs, name, value)
			defaults.WriteString(`[ -n "${` + name + `+set}" ] || export ` + printable.Word(pair) + "\n")
		}
	}
	if err := w.setEnv(ctx, pairs); err != nil {
		return err
	}
	if err := w.profile(ctx, "image", defaults.String()); err != nil {
		return err
	}
	links := ""
	for _, link := range ca.GuestLinks() {
		links += printable.Words([]string{"mkdir", "-p", path.Dir(link.Path)}) + "; " + printable.Words([]string{"ln", "-sf", link.Link, link.Path}) + "\n"
	}
	status, err := w.status(ctx, script(links+installTools))
	if err == nil && status != 0 {
		w.log.say("warn", "the image could not be given them; commands need /bin/bash, waitForURL curl, and waitForProcess pgrep")
	}
	return err
}
