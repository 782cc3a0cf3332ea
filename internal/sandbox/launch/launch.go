// Package launch turns a request into a supervisor's Spec: Begin does the part
// that needs no image, and Complete the rest. It starts no sandbox.
package launch

import (
	"cmp"
	"context"
	"slices"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/bridge"
	"github.com/jetable/jetable/internal/gateway/login"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/firewall"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wall"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// A Request is the user's, and what is added to it on the way.
type Request struct {
	sandbox.Request
	Dirs dirs.Dirs

	// Agent is the agent's name, if there is one.
	Agent string
	// AgentCommand is its command, if it marks its turns.
	AgentCommand []string
	// Hosts are allowed unless the sandbox is offline.
	Hosts []string
	// Installs are run on the image, in order.
	Installs []Install
	// Folders are jetable's own, shared after the user's.
	Folders []share.Folder
	// Exclusive names those of Folders that two sandboxes must not have at once.
	Exclusive []string
	// Secrets have their placeholders put in the environment.
	Secrets []gateway.Secret
	Env     []string
	Files   []wire.File
	// Alias is the name that the image knows its user by.
	Alias *wire.Alias
	// Machine, unless nil, is a saved one, which stands for the wall that the settings ask for.
	Machine *driver.Plan
	// Notices are for the user, after Begin or Forward.
	Notices []string

	login      login.Shared
	bridges    []bridge.Server
	manuals    []string
	modelHosts []string
	// ownValues are what the user's own set-up gives the agent in its variables, and so may be their keys.
	ownValues []string
	// bases are the variables that name the user's own endpoints.
	bases []string
	// staging is set for a sandbox that makes an image.
	staging bool
	quiet   supervisor.Quiet
}

// An Install is a script that puts an agent in an image.
type Install struct{ Title, Script string }

// Begin finds the mistakes, and asks the user's questions. Nothing is asked after it.
func (r *Request) Begin() (spec supervisor.Spec, err error) {
	if err := firewall.Check(); err != nil { // as Launch will, but before an image is built or a job is claimed
		return spec, err
	}
	s := r.Settings
	spec = supervisor.Spec{
		Name: cmp.Or(s.Name, sandbox.NewName(s.Project)), Dirs: r.Dirs, Project: s.Project, Subfolder: s.Subfolder,
		Image: r.ImageName(), Agent: r.Agent, AgentCommand: r.AgentCommand, Args: r.Args, Timeout: s.Timeout,
		Networks: s.Networks, Exclusive: r.Exclusive, Lasting: r.Lasting(),
		Keep: s.Keep, Idle: s.Idle, Login: r.login, SignIn: r.SignIn, Bridges: r.bridges, Quiet: r.quiet,
	}
	if f := r.Forwarded; f != nil {
		spec.Unattended, spec.PricesFile = true, f.PricesFile
	}
	if _, ok := r.Imported(); ok {
		return spec, r.checkImported()
	}
	if spec.Folders, err = r.ConfirmFolders(); err != nil {
		return spec, err
	}
	if spec.Secrets, err = r.secrets(); err != nil {
		return spec, err
	}
	identity, err := r.identify(&spec)
	if err != nil {
		return spec, err
	}
	r.Files = append(identity, r.Files...)
	if err := r.connect(&supervisor.Spec{}, image.Image{}); err != nil { // the rules, but for those of the image's mirrors
		return spec, err
	}
	_, err = wall.Check(r.wallRequest(image.Image{}))
	return spec, err
}

// Complete adds to what Begin gave the network, the variables, the files, and the wall around base.
func (r Request) Complete(ctx context.Context, spec *supervisor.Spec, base image.Image) (err error) {
	if base.Foreign != nil {
		return r.completeImported(ctx, spec, base)
	}
	if err := r.connect(spec, base); err != nil {
		return err
	}
	if spec.Publish = r.published(); spec.SSH != nil {
		spec.Env = append(spec.Env, "SSH_AUTH_SOCK="+sshagent.GuestSocket)
	}
	for _, secret := range spec.Secrets {
		if secret.Field == "" {
			spec.Env = append(spec.Env, secret.Name+"="+secret.Placeholder)
		}
	}
	if r.Settings.Project != "" { // a stranger's sandbox has none, and nothing of the user's
		spec.Env = append(r.locale(), spec.Env...)
		spec.Files = append(spec.Files, zoneFiles(spec.Env, base)...)
	}
	spec.Env, spec.Files = slices.Concat(spec.Env, r.Env, r.Settings.Environment()), append(spec.Files, r.Files...)
	spec.Alias = cmp.Or(spec.Alias, r.Alias)
	return r.enclose(ctx, spec, base)
}

// Stage describes a sandbox whose disk may become an image. It has no secret but the mirrors', and no folder unless the settings have a project.
func (r Request) Stage(machine driver.Plan) (spec supervisor.Spec, err error) {
	spec = supervisor.Spec{Name: sandbox.NewName("image"), Dirs: r.Dirs, Machine: machine, Project: r.Settings.Project, Image: r.ImageName()}
	if spec.Lasting = r.stageLasting(); spec.Project != "" {
		if spec.Folders, err = r.folders(); err != nil {
			return spec, err
		}
	}
	r.staging = true
	err = r.connect(&spec, machine.Image)
	spec.Env, spec.Files, spec.Alias = slices.Concat(spec.Env, r.Env), append(spec.Files, r.Files...), r.Alias
	return spec, err
}

// Store has the images.
func (r Request) Store() image.Store { return image.Store{Dir: r.Dirs.Images()} }

// ImageName is the one that the user knows.
func (r Request) ImageName() string { return cmp.Or(r.Settings.Image, image.DefaultName) }
