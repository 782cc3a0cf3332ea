package sandbox

import (
	"context"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/history/receipt"
)

// A Planner can check a start well before it makes it, for a caller that itself runs the agent, a turn at a time.
type Planner interface {
	// Plan finds the mistakes and asks the user's questions, and does nothing slow. The sandbox is for the agent's first turn.
	Plan(ctx context.Context, r Request) (Plan, error)
}

// A Plan is a start that has been checked.
type Plan struct {
	Agent Agent
	// Make does what is slow and missing, which Start otherwise does.
	Make func(ctx context.Context) error
	// Start is a Host's, and may be called once. If the sandbox's record has a Command, that is the agent, at its prompt.
	Start func(ctx context.Context) (Sandbox, error)
}

// An Agent is the one that a sandbox is equipped for.
type Agent struct {
	Definition *agent.Definition
	Plan       *agent.Plan
	// Ready is false when the agent needs a key or a login, and has neither.
	Ready bool
}

// A Brancher is a Host that can start many sandboxes from one moment.
type Brancher interface {
	// Hold fixes what r's sandbox would start from, under a name that no sandbox has.
	Hold(ctx context.Context, name string, r Request) (Stock, error)
}

// A Stock is such a moment. Its sandboxes see the same files whatever the user edits,
// hold their writes, and have one budget between them. They must end before it is closed.
type Stock interface {
	Planner
	// Trial plans a sandbox with no agent, that sees the folders as a receipt's has them now. It also returns
	// that point. With no receipt, the plan is only fit to Make.
	Trial(ctx context.Context, r Request, of *receipt.Receipt) (Plan, receipt.Point, error)
	Spent() meter.Spent
	Close()
}
