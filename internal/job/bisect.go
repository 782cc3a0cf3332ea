package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// A Bisection says after which turn a command first fails.
type Bisection struct {
	Result Result `json:"result"`
	// Turn is nil unless one was Found.
	Turn   *int    `json:"turn"`
	Trials []Trial `json:"runs"`
	// Output is the end of what the command printed where it first failed.
	Output string `json:"output,omitempty"`
}

// A Result is how a bisection ended.
type Result string

// The results.
const (
	Found           Result = "found"
	FailedFromStart Result = "failed-from-start"
	NeverFails      Result = "never-fails"
)

// A Trial is one run of the command, at the end of a turn.
type Trial struct {
	Turn   int `json:"turn"`
	Status int `json:"status"`
}

// Bisect runs r's command in sandboxes from the turns of the receipt that its settings start from. It tells each of every run.
func Bisect(ctx context.Context, host sandbox.Host, r sandbox.Request, turns []receipt.Turn, each func(Trial)) (b Bisection, err error) {
	candidates := []int{0}
	for i, t := range turns { // One that changed nothing may still follow a rewind, or an edit of the user's.
		if t.Number > 0 && (len(t.Changed) > 0 || i == len(turns)-1) {
			candidates = append(candidates, t.Number)
		}
	}
	outputs := map[int]string{}
	at, err := firstFailure(len(candidates), func(i int) (bool, error) {
		status, output, err := try(ctx, host, r, candidates[i])
		if err != nil {
			return false, fmt.Errorf("cannot try turn %d: %w", candidates[i], err)
		}
		b.Trials, outputs[i] = append(b.Trials, Trial{candidates[i], status}), output
		each(Trial{candidates[i], status})
		return status != 0, nil
	})
	switch b.Output = outputs[at]; {
	case at < 0:
		b.Result = NeverFails
	case at == 0:
		b.Result = FailedFromStart
	default:
		b.Result, b.Turn = Found, &candidates[at]
	}
	return b, cmp.Or(context.Cause(ctx), err)
}

// firstFailure returns an index below n at which fails is true, and not at the one before, or -1 if it never is.
// If the last fails, it halves the range. Otherwise a fault may have come and gone, and it tries each.
func firstFailure(n int, fails func(i int) (bool, error)) (int, error) {
	if bad, err := fails(0); bad || err != nil {
		return 0, err
	} else if n == 1 {
		return -1, nil
	}
	lastBad, err := fails(n - 1)
	good, bad := 0, n-1
	for err == nil && bad-good > 1 {
		next := good + 1
		if lastBad {
			next = (good + bad) / 2
		}
		var failed bool
		if failed, err = fails(next); failed {
			bad, lastBad = next, true
		} else {
			good = next
		}
	}
	if !lastBad {
		return -1, err
	}
	return bad, err
}

// try runs the command at the end of a turn. One that cannot be found there, or runs out of time, has failed.
func try(ctx context.Context, host sandbox.Host, r sandbox.Request, turn int) (status int, output string, err error) {
	s := &r.Settings
	s.From.Turn, s.From.AtTurn, r.Trial = turn, true, true
	s.Name, s.Detach = "", false
	s.Drop(settings.StandsAlone)
	trial, err := host.Start(ctx, r)
	if err != nil {
		return 0, "", err
	}
	var out tail
	status, err = sandbox.Run(ctx, trial, sandbox.Command{Exec: wire.Exec{Args: r.Args, Chore: true}, Stdout: &out, Stderr: &out})
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && (refusal.Status == 126 || refusal.Status == 127) {
		status, err = refusal.Status, nil
		fmt.Fprintln(&out, refusal)
	}
	ending, stopErr := trial.Stop(context.WithoutCancel(ctx), sandbox.Stop{Code: status, Kill: true})
	if errors.Is(err, sandbox.ErrEnded) && ending.Code == sandbox.StatusTimeout {
		return ending.Code, ending.Reason, nil
	} else if errors.Is(err, sandbox.ErrEnded) && ending.Reason != "" {
		err = errors.New(ending.Reason)
	}
	return status, out.lastLines(20), cmp.Or(err, stopErr)
}
