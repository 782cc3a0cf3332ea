package sandbox

import (
	"context"

	"github.com/jetable/jetable/internal/agent"
)

// A Planner is a Host that can check a start well before it makes it, for a caller that itself runs the agent, a turn at a time.
type Planner interface {
	Host
	// Plan finds the mistakes and asks the user's questions, and does nothing slow. The sandbox is for the agent's first turn.
	Plan(r Request) (Plan, error)
}

// A Plan is a start that has been checked.
type Plan struct {
	Agent Agent
	// Start is a Host's, and may be called once.
	Start func(ctx context.Context) (Sandbox, error)
}

// An Agent is the one that a sandbox is equipped for.
type Agent struct {
	Definition *agent.Definition
	Plan       *agent.Plan
	// Ready is false when the agent needs a key or a login, and has neither.
	Ready bool
}
