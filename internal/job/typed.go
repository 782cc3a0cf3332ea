package job

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// An agent that was at its prompt in a snapshot goes on there, and is typed to. To start it again would
// take as long, and as much memory, as it did the first time. Its hooks say when the turn begins and ends.
const (
	clearInput, pasteStart, pasteEnd = "\x15", "\x1b[200~", "\x1b[201~"
	// It may take a key for a part of the paste, so Enter is repeated until the turn begins.
	firstEnter, nextEnter = 300 * time.Millisecond, 2 * time.Second
	promptPatience        = 3 * time.Minute
)

// typeTurn is turn for such an agent.
func (j *Job) typeTurn(ctx context.Context, prompt string) (failure string, err error) {
	title := j.plan.Agent.Definition.Title
	own, err := receipt.Find(j.dirs.Receipts(), j.Receipt)
	if err != nil {
		return "", err
	}
	before, err := own.Turns()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	input, keys := io.Pipe()
	defer input.Close()
	agent, err := sandbox.Exec(ctx, j.sandbox, sandbox.Command{Exec: wire.Exec{ID: sandbox.MainID}, Stdin: input, KeepInput: true})
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return "", endf(AgentFailed, "%s has ended: %v", title, refusal)
	} else if err != nil {
		return "", err
	}
	go func() {
		status, err := agent.Wait(ctx)
		if err == nil {
			err = endf(AgentFailed, "%s ended with status %d", title, status)
		}
		cancel(err)
	}()
	begun := make(chan struct{})
	go func() {
		if !enter(ctx, keys, prompt, begun) {
			cancel(endf(AgentFailed, "%s did not take the prompt", title))
		}
	}()

	alive, stop := j.watchSilence(title, cancel)
	defer stop()
	number, worked, ended := -1, false, errors.New("the turn has ended")
	_ = own.Follow(ctx, func(e receipt.Entry) {
		switch t := e.Turn; {
		case t != nil && !t.End && number < 0 && t.Number >= len(before):
			number = t.Number
			close(begun)
		case t != nil && t.End && t.Number == number:
			cancel(ended)
		case number >= 0 && (e.Usage != nil || e.Shell != nil || e.Read != nil):
			if worked = true; e.Shell != nil {
				j.display.quote(e.Shell.Command)
			}
		default:
			return
		}
		alive()
	})
	cancel(sandbox.ErrEnded)
	if err := context.Cause(ctx); !errors.Is(err, ended) {
		return "", err
	} else if !worked {
		return title + " ended its turn, and did nothing", nil
	}
	return "", nil
}

// enter types a prompt, and reports false if no turn begins. The prompt stays text, whatever is in it.
func enter(ctx context.Context, keys io.Writer, prompt string, begun <-chan struct{}) bool {
	_, _ = io.WriteString(keys, clearInput)
	_, _ = io.WriteString(keys, pasteStart+printable.Text(prompt)+pasteEnd)
	giveUp := time.After(promptPatience)
	for wait := firstEnter; ; wait = nextEnter {
		select {
		case <-begun:
			return true
		case <-ctx.Done():
			return true
		case <-giveUp:
			return false
		case <-time.After(wait):
			_, _ = io.WriteString(keys, "\r")
		}
	}
}
