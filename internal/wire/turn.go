package wire

import (
	"crypto/sha256"
	"fmt"
)

// An agent's hooks run TurnProgram, which sends one Hint to TurnSocket, and reads the host's answer, as text, to its end.
const (
	TurnProgram = "/run/jetable-turn"
	TurnSocket  = TurnProgram + ".sock"
)

// MaxHintText is as much of a prompt or a command as is sent. A Hint then fits in MaxReply.
const MaxHintText = 9 << 10

// A Hint is what an agent says of its turn.
type Hint struct {
	Step Step `json:"step"`
	// Text is the prompt, the command, or the address to open.
	Text string `json:"text,omitempty"`
}

// A Step is a point in a turn.
type Step string

// The steps.
const (
	StepBegin Step = "begin"
	StepRun   Step = "run"
	StepRan   Step = "ran"
	StepEnd   Step = "end"
	StepOpen  Step = "open"
)

// BridgeCommand and a name have TurnProgram join its streams to that BridgeSocket.
const BridgeCommand = "mcp"

// BridgeSocket leads to the MCP server of that name on the host.
func BridgeSocket(name string) string {
	return fmt.Sprintf("/run/jetable-mcp-%.8x.sock", sha256.Sum256([]byte(name)))
}
