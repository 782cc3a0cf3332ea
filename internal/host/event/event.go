// Package event names the things that happen to a sandbox. The share, the
// gateway and the supervisor report them, and the receipt stores them, so the
// JSON form is a stored format: add fields, never change one.
//
// Paths, host names, model names, prompts and commands come from the guest.
// They are data, and must be escaped wherever they are shown.
package event

import "time"

// A Sink takes events from any goroutine, and does not block for long.
type Sink interface {
	Record(Event)
}

// Discard is a Sink that forgets everything.
var Discard Sink = discard{}

type discard struct{}

func (discard) Record(Event) {}

// An Event is one occurrence. Exactly one of its pointers is set.
// The Sink fills in Time when it is zero.
type Event struct {
	Time time.Time `json:"time"`

	Read      *Read      `json:"read,omitempty"`
	Hidden    *Hidden    `json:"hidden,omitempty"`
	Network   *Network   `json:"network,omitempty"`
	Traffic   *Traffic   `json:"traffic,omitempty"`
	Secret    *Secret    `json:"secret,omitempty"`
	Usage     *Usage     `json:"usage,omitempty"`
	Signature *Signature `json:"signature,omitempty"`
	Command   *Command   `json:"command,omitempty"`
	Turn      *Turn      `json:"turn,omitempty"`
	Shell     *Shell     `json:"shell,omitempty"`
	Exit      *Exit      `json:"exit,omitempty"`
	Call      *Call      `json:"mcp_call,omitempty"`
	Package   *Package   `json:"package,omitempty"`
	Given     *Given     `json:"given,omitempty"`
	Link      *Link      `json:"link,omitempty"`
}

// Read says that the guest asked for a file's content for the first time.
// Path is relative to the project, or absolute in another shared folder.
type Read struct {
	Path string `json:"path"`
}

// Hidden says that a file was kept from the guest. Path is as in Read.
type Hidden struct {
	Path string `json:"path"`
	// Dependencies says that it is a folder of those, and that the guest has its own there.
	Dependencies bool `json:"dependencies,omitempty"`
}

// Network is one decision of the gateway.
type Network struct {
	Host    string `json:"host"`
	Port    uint16 `json:"port"`
	UDP     bool   `json:"udp,omitempty"`
	Allowed bool   `json:"allowed"`
	// Reason says why the connection or request was refused. With Allowed, it
	// says why one that was recorded just before then failed.
	Reason string `json:"reason,omitempty"`
	// Unreached, on such a failure, says that the connection was never made.
	Unreached bool `json:"unreached,omitempty"`
	// Remedy is the argument of --allow that would let it through, if any would.
	Remedy string `json:"remedy,omitempty"`
	// Quiet marks the refusal of an agent's telemetry or updates, which nobody misses.
	Quiet bool `json:"quiet,omitempty"`
}

// Traffic counts bytes that passed since the last Traffic event for the same
// connection. Sent is what left the sandbox.
type Traffic struct {
	Host     string `json:"host"`
	Port     uint16 `json:"port"`
	Sent     int64  `json:"sent"`
	Received int64  `json:"received"`
}

// Secret says that the gateway put a secret into a request. It never holds the value.
type Secret struct {
	Name string `json:"name"`
	Host string `json:"host"`
}

// Usage is what one model call consumed. The token counts do not overlap.
type Usage struct {
	Secret     string  `json:"secret,omitempty"`
	Model      string  `json:"model"`
	Input      int64   `json:"input_tokens"`
	CacheRead  int64   `json:"cache_read_tokens"`
	CacheWrite int64   `json:"cache_write_tokens"`
	Output     int64   `json:"output_tokens"`
	USD        float64 `json:"usd"`
	// Priced is false when neither the model nor its maker has a price, and USD is then zero.
	Priced bool `json:"priced"`
	// Assumed is set when the table lacks it, and USD is by its maker's highest price.
	Assumed bool `json:"assumed,omitempty"`
	// Estimated is set when the reply ended before it told its usage.
	Estimated bool `json:"estimated,omitempty"`
}

// Signature is one request to sign with a key of the user's ssh-agent.
type Signature struct {
	Key     string `json:"key"`     // the key's fingerprint
	Purpose string `json:"purpose"` // "login", or the namespace of a signed message
	Host    string `json:"host,omitempty"`
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason,omitempty"`
}

// Command is a command started through jetable.
type Command struct {
	Args []string `json:"args"`
}

// Turn says that a turn begins, goes on after a restart, or ends. Of several ends, the last counts.
type Turn struct {
	Number int  `json:"number"`
	End    bool `json:"end,omitempty"`
	// Mark is the journal's, and divides the writes before from those after.
	Mark int64 `json:"mark"`
	// A turn begins with the Prompt that an agent was given, or with the Command that it is.
	Prompt  string `json:"prompt,omitempty"`
	Command string `json:"command,omitempty"`
}

// Shell is a command that an agent says it runs.
type Shell struct {
	Turn    int    `json:"turn"`
	Command string `json:"command"`
}

// Package says that one was downloaded.
type Package struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Host    string `json:"host"`
	// Cached says that this computer had it.
	Cached bool `json:"cached,omitempty"`
}

// Call is one request to an MCP server on the host.
type Call struct {
	Server string `json:"server"`
	Method string `json:"method"`
	// Name is the tool's or the prompt's, or the resource's address. Arguments is the start of their JSON.
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	// Refused says why the server could not be started.
	Refused string `json:"refused,omitempty"`
}

// Given says that the user pasted an image, or dropped a file.
type Given struct {
	// From is the file's path on the host, or "clipboard". Path is where the guest has it.
	From string `json:"from"`
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// Link says that the guest asked for an address to be opened in the user's browser.
type Link struct {
	URL string `json:"url"`
}

// Exit closes a run of the sandbox.
type Exit struct {
	Code int `json:"code"`
	// Reason is empty when the command ended by itself.
	Reason string `json:"reason,omitempty"`
}
