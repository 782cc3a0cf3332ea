// Package settings turns the user's config.toml, the project's jetable.toml and
// the command line into one description of a sandbox.
//
// A project's file comes with a clone, or from an agent, and is distrusted: it
// may tighten the sandbox freely, and widens it only once the user has trusted
// that exact content.
package settings

import (
	"net/netip"
	"runtime"
	"time"

	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/settings/devcontainer"
	"github.com/jetable/jetable/internal/settings/toolchain"
)

// Settings describe a sandbox. Lists gather what every source says; for the
// rest the last source wins.
type Settings struct {
	// Project is the absolute path of the folder that the settings were loaded for, or with Repo, of its repository.
	Project string
	// Subfolder leads from Project to the folder that they were loaded for, where commands start.
	Subfolder string

	Name   string
	Keep   bool
	Detach bool
	Idle   time.Duration // zero for never

	// On names the server that the sandbox runs on. It is empty for this computer.
	On string

	Isolation Wall
	// Engine is the program that runs containers. Empty means Podman, or else Docker.
	Engine string
	// Readable holds absolute paths of the host that the process wall shows, read-only.
	Readable []string
	// Unreadable holds absolute paths that the process wall must not show.
	Unreadable []string
	// Policies are settings files of other sandboxes, which are applied last.
	Policies []string

	Image    string // empty for the default image
	Packages []string
	Setup    []string // shell scripts
	// NoToolchain leaves the versions that the project's files ask for alone. Otherwise Toolchain has them.
	NoToolchain bool
	Toolchain   []toolchain.Tool
	// DevContainerName chooses one of several.
	DevContainerName string
	// DevContainer is the project's, unless it has none or another image was chosen.
	DevContainer *devcontainer.Config

	CPUs    int
	Memory  Size
	Disk    Size
	Timeout time.Duration // zero for none

	// From is the past that the sandbox starts from, unless its ID is empty. It implies Review.
	From From

	Repo      bool
	Shares    []Share
	ReadOnly  bool
	Review    bool
	Hide      []string
	Show      []string
	Hold      []string
	GuestOnly []string
	// ShareDependencies lifts the default that makes folders of dependencies guest-only.
	ShareDependencies bool
	GuestDisk         bool

	// Allow and Deny hold rules and @presets.
	Allow []string
	Deny  []string
	// Offline leaves out the default rules. What earlier sources had opened is
	// already gone from the other fields.
	Offline bool
	// Dropped is what Offline took out of Allow. It still narrows a host that something else opens.
	Dropped     []string
	OpenNetwork bool
	// NoPackages leaves the package presets out of the default rules.
	NoPackages bool
	Inspect    bool
	AddHosts   []AddHost
	HostPorts  []uint16
	Publish    []Publish
	Networks   []string

	Secrets []Secret
	// Env holds VAR=VALUE, and VAR where the value is the host's: see Environment.
	Env []string
	// ProjectEnv are those of Env whose values a project or a job has chosen. None is a key of the user's.
	ProjectEnv []string
	SSHAgent   bool
	// SSHKeys narrows SSHAgent to some keys: fingerprints, comments or files.
	SSHKeys []string
	// DeployKey grants the key that the server keeps for the project's repository.
	DeployKey bool

	Agent          string
	Model          string
	PermissionMode string
	// MCP names the servers of the user's own settings that run on this computer.
	MCP       []string
	MaxTokens int64   // zero for no limit
	Budget    float64 // in US dollars; zero for no limit

	Stay    bool
	Fresh   bool
	Check   string
	Tries   int
	Silence time.Duration
	Notify  string

	// Notes tell the user what a file asked for and did not get.
	Notes []string

	// User is the user's own file, which may also define agents. It is nil if there is none.
	User *File

	// agentNamed is false while Agent is the default.
	agentNamed bool
	// stated names the keys that some source has given, for a sandbox on a server, whose defaults are its own.
	stated []string
}

// A Share is a folder that the guest sees beside the project.
type Share struct {
	Path     string // absolute
	ReadOnly bool
}

// An AddHost makes the host dial Addr for Name.
type AddHost struct {
	Name string
	Addr netip.Addr
}

// A Publish makes a port of the guest answer on the host's loopback.
// A Host port of zero means any free one.
type Publish struct {
	Host, Guest uint16
}

// A Secret is a variable whose real value only Host receives.
type Secret struct {
	Name, Host string
}

// Defaults returns the settings that hold when nobody says anything.
func Defaults() Settings {
	return Settings{
		Isolation: walls[0].name,
		CPUs:      min(runtime.NumCPU(), 4),
		Memory:    min(4*GiB, Size(hostmem.Read().Share())),
		Disk:      40 * GiB,
		Agent:     "claude",
		Tries:     3,
		Silence:   30 * time.Minute,
	}
}
