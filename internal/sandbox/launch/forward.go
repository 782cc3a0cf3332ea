package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/agent/gitid"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// Forwarded is what a Request takes from the user's computer, when it is carried out on a server.
type Forwarded struct {
	// Folders have the user's paths, which the guest sees too.
	Folders    []share.Folder   `json:"folders"`
	Secrets    []gateway.Secret `json:"secrets,omitempty"`
	AgentFiles []wire.File      `json:"agent_files,omitempty"`
	Identity   gitid.Identity   `json:"identity,omitzero"`
	SSH        *sshagent.Grant  `json:"ssh,omitempty"`
	// Variables are those that the project's devcontainer.json asks for.
	Variables map[string]string `json:"variables,omitempty"`

	// The server sets these. The copy of each folder is at its path beneath Root.
	Root       string `json:"-"`
	PricesFile string `json:"-"`
}

// Forward gathers what a server needs of this computer, and asks the questions that Spec would.
func (r Request) Forward(withAgent bool) (b Forwarded, err error) {
	if b.Folders, err = r.folders(); err != nil {
		return b, err
	}
	if b.Identity, b.SSH, err = r.user(); err != nil {
		return b, err
	}
	if container := r.Settings.DevContainer; container != nil {
		b.Variables = map[string]string{}
		container.Environment(nil, func(name string) string {
			b.Variables[name] = os.Getenv(name)
			return b.Variables[name]
		})
	}
	if !withAgent {
		b.Secrets, err = r.secrets()
		return b, err
	}
	agents, err := agent.Load(r.Settings.User)
	if err != nil {
		return b, err
	}
	d, err := agents.Get(r.Settings.Agent)
	if err == nil {
		_, err = r.addKeys(d)
	}
	if err != nil {
		return b, err
	}
	wanted := agent.Request{Settings: r.Settings, Getenv: os.Getenv}
	for _, s := range r.Secrets {
		wanted.Secrets = append(wanted.Secrets, s.Value)
	}
	files, warnings := d.Gather(wanted)
	for _, warning := range warnings {
		progress.Say(warning)
	}
	b.Secrets, b.AgentFiles = r.Secrets, files
	return b, nil
}

// copies returns the folders as the server shares them. A copy needs no review: all of it waits for the user.
func (b *Forwarded) copies() []share.Folder {
	folders := slices.Clone(b.Folders)
	for i := range folders {
		f := &folders[i]
		for _, globs := range []*[]string{&f.Hide, &f.Show, &f.Hold, &f.GuestOnly} {
			*globs = slices.Clone(*globs)
			for j, glob := range *globs { // one may start with the folder's own path
				if rest, ok := strings.CutPrefix(glob, f.Host+"/"); ok {
					(*globs)[j] = "/" + rest
				}
			}
		}
		f.Host, f.Review = filepath.Join(b.Root, f.Host), false
	}
	return folders
}

// projectAlone returns what a recipe that runs in the project gets. b may be nil.
func (b *Forwarded) projectAlone(readOnly bool) *Forwarded {
	if b == nil {
		return nil
	}
	project := b.Folders[0]
	project.ReadOnly = project.ReadOnly || readOnly
	return &Forwarded{Root: b.Root, Folders: []share.Folder{project}}
}

// usersProject is the project's path on the user's computer, which is the same for each copy.
func (r Request) usersProject() string {
	if r.Forwarded != nil {
		return r.Forwarded.Folders[0].Host
	}
	return r.Settings.Project
}

func (r Request) usersVariable(name string) string {
	if r.Forwarded != nil {
		return r.Forwarded.Variables[name]
	}
	return os.Getenv(name)
}
