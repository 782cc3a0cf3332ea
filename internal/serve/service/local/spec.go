package local

import (
	"cmp"
	"context"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/image/oci"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
)

// plan makes all that a sandbox of an image needs. It lacks only its name and its lease.
func (b *Backend) plan(ctx context.Context, imageName string) (*local.Plan, error) {
	r := sandbox.Request{Settings: b.config.Settings}
	if r.Settings.Image = imageName; b.host.IsImported(r.Settings) {
		return nil, service.Invalid.Errorf("the image %.64q is an imported disk, which runs no commands of jetable's", imageName)
	}
	plan, err := b.host.Prepare(r)
	if err != nil {
		return nil, err
	}
	plan.Spec.Alias = inside.Alias()
	return plan, plan.Make(ctx)
}

// imageName returns the image of a template. A client can name only one that
// is stored already: never a file of this computer, or something to download.
func (b *Backend) imageName(template string) (string, error) {
	if template == service.DefaultTemplate {
		return b.config.Settings.Image, nil
	}
	if source, isOCI := oci.Parse(template, "/"); (!isOCI || !source.IsFile()) && b.imageID(template) != "" {
		return template, nil
	}
	return "", service.NoTemplate(template)
}

// imageID returns that of a name's current version, or "".
func (b *Backend) imageID(name string) string {
	found, _ := image.Store{Dir: b.host.Dirs.Images()}.Get(cmp.Or(name, image.DefaultName))
	return found.ID
}

// replan starts a stopped sandbox under the policy that the server has now, if there is room for it.
func (b *Backend) replan(id string, saved int64) (*local.Plan, error) {
	plan, err := b.host.Named(id).Replan(b.config.Settings)
	return plan, cmp.Or(err, b.checkRoom(saved))
}

func checkCeiling(n service.Network, policy gateway.Policy) error {
	if host := n.Exceeds(policy); host != "" {
		return service.Forbidden.Errorf("this server's network policy does not allow %s; its operator can add --allow or --open-network", host)
	}
	return nil
}

func lease(s service.Sandbox) *sandbox.Lease {
	return &sandbox.Lease{
		Until: s.Deadline, Network: s.Network,
		Then: sandbox.Stop{Kill: s.Expiry == service.Kill, Save: s.Expiry == service.Pause},
	}
}
