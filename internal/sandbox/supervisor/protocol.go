package supervisor

import (
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/bridge"
	"github.com/jetable/jetable/internal/gateway/login"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/share/lasting"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// The exit statuses that are jetable's own.
const (
	StatusTimeout = 124
	StatusFailed  = 125
)

// MainID is the ID of the sandbox's own command. An Exec of it with no Args attaches to it.
const MainID = "main"

// A Spec describes a sandbox. It holds secrets, and is never stored whole.
type Spec struct {
	Name    string      `json:"name"`
	Dirs    dirs.Dirs   `json:"dirs"`
	Machine driver.Plan `json:"machine"`
	// Keep leaves the sandbox's disk when it stops, and Again starts a sandbox that was left so, detached.
	Keep  bool `json:"keep,omitempty"`
	Again bool `json:"again,omitempty"`
	// Unattended detaches the sandbox as its command starts, even with a client watching.
	Unattended bool `json:"unattended,omitempty"`
	// Idle, unless 0, saves a kept sandbox that nobody has used for this long.
	Idle time.Duration `json:"idle,omitempty"`

	// Lease is set for a server's sandbox.
	Lease *Lease `json:"lease,omitempty"`
	// Origin is set for one that starts from another's past, or for a race. It is not stored.
	Origin *Origin `json:"origin,omitempty"`

	// Project is empty for a sandbox that sees no folder, which has no receipt but that of its Lease.
	Project string `json:"project,omitempty"`
	// Subfolder is where in the project commands start.
	Subfolder string `json:"subfolder,omitempty"`
	// Image and Agent are the names that the user knows, for the receipt.
	Image string `json:"image,omitempty"`
	Agent string `json:"agent,omitempty"`
	// AgentCommand is how the agent's command line starts, if the agent marks its turns.
	AgentCommand []string `json:"agent_command,omitempty"`
	// Args is the command that the sandbox was started for.
	Args []string `json:"args,omitempty"`
	// Folders starts with the project.
	Folders []share.Folder `json:"folders,omitempty"`
	// Lasting says where their guest-only files are kept between sandboxes.
	Lasting lasting.Terms `json:"lasting,omitzero"`
	// Exclusive names those of Folders that two sandboxes must not have at once.
	Exclusive []string `json:"exclusive,omitempty"`

	Policy  gateway.Policy   `json:"policy"`
	Secrets []gateway.Secret `json:"secrets,omitempty"`
	// Login is the agent's. The guest gets a copy in place of its folder, which is the one that is Uncached, unless it is to SignIn.
	Login  login.Shared `json:"login,omitzero"`
	SignIn bool         `json:"sign_in,omitempty"`
	// Bridges are the MCP servers that run on this computer.
	Bridges []bridge.Server `json:"bridges,omitempty"`
	// PricesFile, unless empty, stands for the user's own.
	PricesFile string `json:"prices_file,omitempty"`
	Quiet      Quiet  `json:"quiet,omitzero"`
	// Presets are what @names stand for in a later Allow.
	Presets map[string][]string `json:"presets,omitempty"`
	Publish []gateway.Publish   `json:"publish,omitempty"`
	SSH     *sshagent.Grant     `json:"ssh,omitempty"`
	// Networks are the private networks that it is on.
	Networks []string `json:"networks,omitempty"`

	Env     []string      `json:"env,omitempty"`
	Files   []wire.File   `json:"files,omitempty"`
	Alias   *wire.Alias   `json:"alias,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Ready answers a Spec.
type Ready struct {
	Error  string `json:"error,omitempty"`
	Record Record `json:"record"`
	// Notice is for the user.
	Notice string `json:"notice,omitempty"`
}

// An Ending says how a sandbox ended.
type Ending struct {
	Code int `json:"code"`
	// Reason is empty when its command ended by itself, unless Unsaved is set.
	Reason string `json:"reason,omitempty"`
	// Unsaved is set when Reason also tells of last writes that failed or did not come.
	Unsaved bool `json:"unsaved,omitempty"`
	// Error says what could not be saved.
	Error string `json:"error,omitempty"`
}

// A Request opens a connection to the supervisor, and a wire.Reply answers it.
// Exactly one field is set.
type Request struct {
	// Guest is passed on, and the connection then becomes the guest's stream.
	Guest *wire.Request `json:"guest,omitempty"`
	// Allow adds network rules and @presets.
	Allow []string `json:"allow,omitempty"`
	// Ports changes what is published. The reply is followed by the list of all that is.
	Ports *Ports `json:"ports,omitempty"`
	// Peer is a connection from another sandbox.
	Peer *Peer `json:"peer,omitempty"`
	// Detach lets the sandbox outlive its lifeline.
	Detach *Detach `json:"detach,omitempty"`
	// Lease replaces a server's sandbox's, and lets it outlive its lifeline.
	Lease *Lease `json:"lease,omitempty"`
	// Throttle has the machine run for only this share of the time, for the next few seconds.
	Throttle float64 `json:"throttle,omitempty"`
	// Change takes or restores a snapshot, or forks. The reply is followed by the Outcome.
	Change *Change `json:"change,omitempty"`
	// Branch puts a Seed in a cradle.
	Branch *Branch `json:"branch,omitempty"`
	// Settle has the journals store what the guest has left so far, and the guest see what an undo has made of its held writes.
	Settle bool `json:"settle,omitempty"`
	// Wait is answered when the sandbox has ended. The reply is followed by the Ending.
	Wait bool `json:"wait,omitempty"`
	// Stop ends the sandbox. The reply is followed by the Ending.
	Stop *Stop `json:"stop,omitempty"`
}

// Detach says how a sandbox goes on. It ends with its command, or at once if it has none, unless Stay is set.
type Detach struct {
	// Exec, if not nil, is started first, as the sandbox's command.
	Exec *wire.Exec `json:"exec,omitempty"`
	Stay bool       `json:"stay,omitempty"`
}

// Stop ends a sandbox.
type Stop struct {
	Code   int    `json:"code"`
	Reason string `json:"reason,omitempty"`
	// Save keeps a kept sandbox's processes. If that fails, it goes on running.
	Save bool `json:"save,omitempty"`
	// Kill gives the guest no time to shut down.
	Kill bool `json:"kill,omitempty"`
	// Commit, if set, keeps the disk as a new image.
	Commit *Commit `json:"commit,omitempty"`
}

// Commit names the image that a sandbox's disk becomes.
type Commit struct {
	ID   string `json:"id"`
	Note string `json:"note"`
}
