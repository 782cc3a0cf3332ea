package sandbox

import (
	"cmp"
	"crypto/rand"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/agent/gitsetup"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// A Request describes a new sandbox.
type Request struct {
	Settings settings.Settings
	// Args is the command that the sandbox is for. Starting the sandbox does not run it.
	Args []string
	// WithAgent equips the sandbox for the agent that the settings name. With AgentRuns, Args are that one's arguments.
	WithAgent, AgentRuns bool
	// Race names the one that the sandbox is an attempt of.
	Race string
	// Trial says that the sandbox only judges files. It is never a folder's latest, and what it writes is thrown away.
	Trial bool
	// SignIn makes the agent's login the one that all projects share. The sandbox must have nothing of a project's.
	SignIn bool
	// Ask puts a question of yes or no. It is nil if nobody is there.
	Ask func(question string) bool
	// Confirm states a risk, and returns nil if the user takes it.
	Confirm func(risk string) error
	// Forwarded is set when the user is at another computer.
	Forwarded *Forwarded
}

// Forwarded is what a Request takes from the user's computer, when it is carried out on a server.
type Forwarded struct {
	// Allow is the setting, with the endpoints that the user's computer names. It goes with the other settings.
	Allow []string `json:"-"`
	// Folders have the user's paths, which the guest sees too.
	Folders    []share.Folder   `json:"folders"`
	Secrets    []gateway.Secret `json:"secrets,omitempty"`
	AgentFiles []wire.File      `json:"agent_files,omitempty"`
	AgentEnv   []string         `json:"agent_env,omitempty"`
	Locale     []string         `json:"locale,omitempty"`
	Git        gitsetup.Setup   `json:"identity,omitzero"`
	SSH        *sshagent.Grant  `json:"ssh,omitempty"`
	// Variables are those that the project's devcontainer.json asks for.
	Variables map[string]string `json:"variables,omitempty"`

	// The server sets these. The copy of each folder is at its path beneath Root.
	Root       string `json:"-"`
	PricesFile string `json:"-"`
}

// NewName returns a name that is also a host name, and tells the project.
func NewName(project string) string {
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(project)), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	stem := cmp.Or(strings.Join(words, "-"), "sandbox")
	return strings.TrimRight(stem[:min(len(stem), 24)], "-") + "-" + strings.ToLower(rand.Text()[:6])
}
