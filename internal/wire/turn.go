package wire

// An agent's hooks run TurnProgram, which sends one Hint to TurnSocket and waits for the connection to close.
const (
	TurnProgram = "/run/jetable-turn"
	TurnSocket  = TurnProgram + ".sock"
)

// MaxHintText is as much of a prompt or a command as is sent. A Hint then fits in MaxReply.
const MaxHintText = 9 << 10

// A Hint is what an agent says of its turn.
type Hint struct {
	Step Step `json:"step"`
	// Text is the prompt, or the command.
	Text string `json:"text,omitempty"`
}

// A Step is a point in a turn.
type Step string

// The steps.
const (
	StepBegin Step = "begin"
	StepRun   Step = "run"
	StepEnd   Step = "end"
)
