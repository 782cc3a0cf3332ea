// Package launch turns settings into a supervisor's Spec. On the way it makes
// what is missing: the image, the images derived from it, and the template.
package launch

import (
	"cmp"
	"context"
	"crypto/rand"

	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall/vm"
	"github.com/jetable/jetable/internal/wire"
)

// A Request is the user's settings, and what a command adds to them.
type Request struct {
	Settings settings.Settings
	Dirs     dirs.Dirs
	// Confirm states a risk, and returns nil if the user takes it.
	Confirm func(risk string) error

	// Args is the command that the sandbox is for.
	Args []string
	// Interactive says that it needs a terminal, even when it is detached.
	Interactive bool
	// Agent is the agent's name, if the command is one.
	Agent string
	// Hosts are allowed unless the sandbox is offline.
	Hosts []string
	// Recipes are applied to the image, in order.
	Recipes []Recipe
	// Folders are jetable's own, shared after the user's.
	Folders []share.Folder
	// Exclusive names those of Folders that two sandboxes must not have at once.
	Exclusive []string
	// Secrets have their placeholders put in the environment.
	Secrets []gateway.Secret
	Env     []string
	Files   []wire.File

	// Forwarded is set when the user is at another computer.
	Forwarded *Forwarded
}

// Spec describes the sandbox. Mistakes are reported before any slow work begins.
func Spec(ctx context.Context, r Request) (supervisor.Spec, error) {
	s := r.Settings
	spec := supervisor.Spec{
		Name: cmp.Or(s.Name, NewName(s.Project)), Dirs: r.Dirs, Project: s.Project,
		Image: cmp.Or(s.Image, image.DefaultName), Agent: r.Agent, Args: r.Args, Timeout: s.Timeout,
		Networks: s.Networks, Exclusive: r.Exclusive,
		Keep: s.Keep, Idle: s.Idle,
	}
	if b := r.Forwarded; b != nil {
		spec.Unattended, spec.PricesFile = true, b.PricesFile
	}
	if base, ok := r.Imported(); ok {
		return r.specImported(ctx, spec, base)
	}
	var err error
	if spec.Folders, err = r.folders(); err != nil {
		return spec, err
	}
	if spec.Secrets, err = r.secrets(); err != nil {
		return spec, err
	}
	identity, err := r.identify(&spec)
	if err != nil {
		return spec, err
	}
	if err := r.checkSettings(); err != nil {
		return spec, err
	}

	base, err := r.base(ctx)
	if err != nil {
		return spec, err
	}
	if err := r.connect(&spec, base); err != nil {
		return spec, err
	}
	spec.Files, spec.Publish = append(spec.Files, identity...), r.published()
	if spec.SSH != nil {
		spec.Env = append(spec.Env, "SSH_AUTH_SOCK="+sshagent.GuestSocket)
	}
	for _, secret := range spec.Secrets {
		spec.Env = append(spec.Env, secret.Name+"="+secret.Placeholder)
	}
	spec.Env, spec.Files = slices.Concat(spec.Env, r.Env, s.Environment()), append(spec.Files, r.Files...)

	if s.Isolation != settings.VM {
		err = r.enclose(ctx, &spec, base)
		return spec, err
	}
	if spec.Machine, err = vm.NewPlan(ctx, r.Dirs, r.shape(base)); err != nil {
		return spec, err
	}
	spec.Machine, err = spec.Machine.WithTemplate(ctx)
	return spec, err
}

// Check finds the mistakes that Spec would, and does none of its slow work.
func (r Request) Check() error {
	if _, err := r.folders(); err != nil {
		return err
	}
	return r.checkSettings()
}

// checkSettings finds the mistakes in the network's rules and the wall's, which need no image.
func (r Request) checkSettings() error {
	if err := r.connect(&supervisor.Spec{}, image.Image{}); err != nil {
		return err
	}
	return r.checkWall()
}

func (r Request) shape(base image.Image) vm.Shape {
	return vm.Shape{Image: base, CPUs: r.Settings.CPUs, Memory: int64(r.Settings.Memory), Disk: int64(r.Settings.Disk)}
}

// NewName returns a name that is also a host name, and tells the project.
func NewName(project string) string {
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(project)), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	stem := cmp.Or(strings.Join(words, "-"), "sandbox")
	return strings.TrimRight(stem[:min(len(stem), 24)], "-") + "-" + strings.ToLower(rand.Text()[:6])
}
