package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// turn runs the agent once, with the check's feedback if this is not its first
// try. It returns why the agent failed, if it did.
func (j *Job) turn(ctx context.Context, feedback string) (failure string, err error) {
	args, resumes := j.plan.Agent.Plan.Turn(j.session)
	prompt := feedback
	if !resumes {
		prompt = j.firstPrompt() + "\n" + feedback
	}
	told := cmp.Or(feedback, j.instructions.Text, prompt) // for the receipt
	title := j.plan.Agent.Definition.Title
	if j.Tries == 1 {
		j.display.say("%s starts", title)
	} else {
		j.display.say("%s goes back to work, try %d of %d", title, j.Tries, j.settings.Tries)
	}
	j.display.update(func(d *display) { d.doing = title + " is starting" })
	if j.reach(Working); j.sandbox.Record().Command != "" {
		return j.typeTurn(ctx, cmp.Or(feedback, prompt))
	}

	j.session = "" // an agent that cannot resume starts afresh the next time
	events := &agent.Events{On: func(e agent.Event) {
		j.session, failure = cmp.Or(e.Session, j.session), cmp.Or(e.Failure, failure)
		if e.Text != "" {
			j.lastWords = e.Text[:min(len(e.Text), 4000)]
		}
		j.display.quote(e.Text)
		j.display.quote(e.Action)
		j.display.update(func(d *display) { d.doing = cmp.Or(e.Action, e.Text, d.doing) })
	}}
	var complaints tail
	status, err := j.exec(ctx, j.sandbox, title, sandbox.Command{Exec: wire.Exec{Args: args, Try: told}, Stdin: strings.NewReader(prompt), Stdout: events, Stderr: &complaints})
	_ = events.Close()
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return "", ending{AgentFailed, refusal.Error()}
	}
	if status != 0 || err != nil {
		j.display.quote(complaints.lastLines(10))
	}
	if failure != "" {
		failure = fmt.Sprintf("%s said: %.300s", title, failure)
	} else if status != 0 {
		failure = fmt.Sprintf("%s ended with status %d", title, status)
	}
	j.display.say("%s", cmp.Or(failure, title+" has ended"))
	return failure, err
}

// check runs the user's check, and returns its status and the end of its output.
func (j *Job) check(ctx context.Context) (status int, output string, err error) {
	if j.entrant != nil {
		return j.judge(ctx)
	}
	return j.checkIn(ctx, j.sandbox)
}

func (j *Job) checkIn(ctx context.Context, s sandbox.Sandbox) (status int, output string, err error) {
	j.display.say("checking: %s", j.settings.Check)
	j.display.update(func(d *display) { d.doing = "checking" })
	var out tail
	// -e: in a check of several lines, every line must pass.
	args := []string{"/bin/sh", "-c", `exec "$SHELL" -ec "$1"`, "check", j.settings.Check}
	status, err = j.exec(ctx, s, "the check", sandbox.Command{Exec: wire.Exec{Args: args, Chore: true}, Stdout: &out, Stderr: &out})
	j.display.quote(out.lastLines(20))
	if err == nil && status != 0 {
		j.display.say("the check ended with status %d", status)
	}
	return status, out.String(), err
}

// exec runs a command in the job's folder. It kills one that is still running
// when ctx ends, or that has been silent for too long.
func (j *Job) exec(ctx context.Context, s sandbox.Sandbox, who string, c sandbox.Command) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive, stop := j.watchSilence(who, cancel)
	defer stop()
	c.Stdout, c.Stderr, c.Dir = io.MultiWriter(c.Stdout, alive), io.MultiWriter(c.Stderr, alive), j.workdir
	return sandbox.Run(ctx, s, c)
}

// watchSilence calls cancel if alive is not called often enough.
func (j *Job) watchSilence(who string, cancel func(error)) (alive onWrite, stop func()) {
	limit := j.settings.Silence
	if limit == 0 {
		return func() {}, func() {}
	}
	watchdog := time.AfterFunc(limit, func() { cancel(endf(Silent, "%s said nothing for %s", who, limit)) })
	return func() { watchdog.Reset(limit) }, func() { watchdog.Stop() }
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

const tailSize = 16 << 10

// A tail keeps the end of what is written to it, where the cause of a failure usually is.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > tailSize {
		t.data, t.cut = t.data[len(t.data)-tailSize:], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(string(t.data), "\x00", ""), "?"))
	if t.cut {
		return "[the start is left out]\n" + text
	}
	return text
}

func (t *tail) lastLines(n int) string {
	lines := strings.Split(t.String(), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
