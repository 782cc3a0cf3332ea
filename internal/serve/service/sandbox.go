package service

import (
	"crypto/rand"
	"maps"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/gateway"
)

// DefaultTemplate is what clients call the server's default image.
const DefaultTemplate = "base"

// A State is what a sandbox is doing. One that was killed has none: it is not found.
type State string

// The states.
const (
	Running State = "running"
	Paused  State = "paused"
)

// An Expiry is what happens to a sandbox at its deadline.
type Expiry string

// The expiries. The zero one kills.
const (
	Kill Expiry = ""
	// Pause keeps the processes, and Shutdown only the disk.
	Pause    Expiry = "pause"
	Shutdown Expiry = "shutdown"
)

// A Sandbox is all that is known of one. It holds secrets: the tokens, Env and
// the headers of Network. So a backend stores only what its Vault has sealed.
type Sandbox struct {
	ID string `json:"id"`
	// Owner is the tenant's name.
	Owner string `json:"owner"`
	// Token admits to the sandbox's processes and files, and TrafficToken, unless it is empty, is needed for its ports.
	Token        string `json:"token,omitempty"`
	TrafficToken string `json:"traffic_token,omitempty"`
	// Salt is what both are derived from, and Sealed stands for the other secrets in a stored record.
	Salt   string `json:"salt,omitempty"`
	Sealed []byte `json:"sealed,omitempty"`
	// Request is zero unless the client gave an idempotency key.
	Request Request `json:"request,omitzero"`

	Template string `json:"template"`
	// Snapshot is the ID of the snapshot that it was made from, if any.
	Snapshot string `json:"snapshot,omitempty"`
	Built    Built  `json:"built,omitzero"`
	// Build is the ID of the template's build that runs in it, if any. Such a sandbox is not listed to its tenant.
	Build string `json:"build,omitempty"`
	// CPUs, Memory and Disk are the server's own sizes where a request leaves them 0. The last two are in bytes.
	CPUs   int   `json:"cpus,omitempty"`
	Memory int64 `json:"memory,omitempty"`
	Disk   int64 `json:"disk,omitempty"`

	// Metadata is the client's own, and Notes is the protocol's.
	Metadata map[string]string `json:"metadata,omitempty"`
	Notes    map[string]string `json:"notes,omitempty"`
	// Env is for whoever starts a command to add to it. A backend only stores it.
	Env     map[string]string `json:"env,omitempty"`
	Network Network           `json:"network,omitzero"`

	State   State     `json:"state"`
	Started time.Time `json:"started"`
	// Deadline does not apply while the sandbox is paused.
	Deadline time.Time `json:"deadline"`
	Expiry   Expiry    `json:"expiry,omitempty"`
	// Timeout is how long it was first given, and is given again when AutoResume wakes it for a request.
	Timeout    time.Duration `json:"timeout"`
	AutoResume bool          `json:"auto_resume,omitempty"`
	// Evicted, unless it is empty, is why the server paused it unasked. One that was to be killed at its Deadline still is.
	Evicted string `json:"evicted,omitempty"`
	// Stopping is set on one that is listed as paused, and whose machine may still run.
	Stopping bool `json:"-"`
}

// Network narrows the server's own policy. The zero Network leaves it as it is.
type Network = gateway.Narrowing

// A Change alters a sandbox. What it leaves zero stays as it is.
type Change struct {
	Deadline time.Time `json:"deadline,omitzero"`
	// OnlyLater ignores a Deadline that is before the present one.
	OnlyLater bool     `json:"only_later,omitempty"`
	Network   *Network `json:"network,omitempty"`
	// Notes are added. An empty value removes one.
	Notes map[string]string `json:"notes,omitempty"`
}

// Apply returns s as changed.
func (c Change) Apply(s Sandbox) Sandbox {
	if !c.Deadline.IsZero() && (!c.OnlyLater || c.Deadline.After(s.Deadline)) {
		s.Deadline = c.Deadline
	}
	if c.Network != nil {
		s.Network = *c.Network
	}
	if len(c.Notes) > 0 {
		notes := map[string]string{}
		maps.Copy(notes, s.Notes)
		maps.Copy(notes, c.Notes)
		maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
		s.Notes = notes
	}
	return s
}

// A Snapshot is a sandbox's disk and memory at one instant, from which others can be made.
type Snapshot struct {
	ID    string `json:"id"`
	Owner string `json:"owner"`
	// Name is optional. An owner's latest snapshot of a name is the one that it stands for.
	Name  string    `json:"name,omitempty"`
	Taken time.Time `json:"taken"`
	// Sandbox is the ID of its source, and Template and Env were that one's.
	Sandbox  string            `json:"sandbox"`
	Template string            `json:"template"`
	Env      map[string]string `json:"env,omitempty"`
	Built    Built             `json:"built,omitzero"`
	Use      Purpose           `json:"use,omitempty"`
	// Sealed stands for Env in a stored record.
	Sealed []byte `json:"sealed,omitempty"`
	// DiskOnly says that a sandbox made from it boots.
	DiskOnly bool `json:"disk_only,omitempty"`
}

// A Sample is the guest's own account of what it used. Sizes are in bytes.
type Sample struct {
	Time time.Time `json:"time"`
	CPUs int       `json:"cpus"`
	// CPU is the percentage of all its processors that was in use.
	CPU         float64 `json:"cpu"`
	MemoryUsed  int64   `json:"memory_used"`
	MemoryCache int64   `json:"memory_cache"`
	MemoryTotal int64   `json:"memory_total"`
	DiskUsed    int64   `json:"disk_used"`
	DiskTotal   int64   `json:"disk_total"`
}

const idLength = 20

// NewID returns an ID for a sandbox or a snapshot: a letter, then letters and digits, in lower case.
func NewID() string { return "i" + strings.ToLower(rand.Text()[:idLength-1]) }

// IsID reports whether NewID could have returned id, which is then safe in a path, a host name or a label.
func IsID(id string) bool {
	return len(id) == idLength && id[0] == 'i' && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == ""
}
