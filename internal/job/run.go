package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/gateway/meter"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
)

// An ending is an outcome and its explanation, as an error.
type ending struct {
	outcome Outcome
	detail  string
}

func (e ending) Error() string { return string(e.outcome) + ": " + e.detail }

func endf(outcome Outcome, format string, args ...any) ending {
	return ending{outcome, fmt.Sprintf(format, args...)}
}

// endingOf says what an error means for the job, with fallback for one that it does not know.
func endingOf(err error, fallback Outcome) ending {
	if e, ok := errors.AsType[ending](err); ok {
		return e
	}
	if signalled, ok := errors.AsType[console.Signalled](err); ok && signalled.Signal == syscall.SIGINT {
		return ending{Stopped, "it was stopped from the keyboard"}
	} else if ok {
		return ending{Interrupted, signalled.Error()}
	}
	return ending{fallback, err.Error()}
}

// Run takes a claimed job to its outcome. Progress goes to the log, and to screen unless that is nil.
func (j *Job) Run(ctx context.Context, screen io.Writer) Outcome {
	defer j.release()
	j.display.log, j.display.screen = j.log, screen
	if j.Attempt == nil {
		j.display.say("job %s: took %s", j.Name, filepath.Base(j.File))
	}
	for _, warning := range j.plan.Agent.Plan.Warnings {
		j.display.say("%s", warning)
	}

	var end ending
	if err := j.start(ctx); err != nil {
		end = endingOf(cmp.Or(context.Cause(ctx), err), NotStarted)
		if j.Attempt == nil { // so the file may be given again
			end.outcome = NotStarted
		}
	} else {
		stop := j.follow(ctx)
		end = j.collect(j.work(ctx))
		stop()
		end = j.confirm(ctx, j.leave(end))
	}

	j.reach("")
	j.Outcome, j.Detail = end.outcome, end.detail
	if err := errors.Join(j.ensureReport(), j.end(j.dirs, end.outcome, end.detail)); err != nil {
		j.display.say("%v", err)
	}
	j.sumUp()
	if err := j.Notify(j.settings.Notify); err != nil {
		j.display.say("%v", err)
	}
	return j.Outcome
}

func (j *Job) start(ctx context.Context) error {
	if err := cmp.Or(context.Cause(ctx), j.unmade); err != nil {
		return err
	} else if spent := j.spent(); spent != "" {
		return ending{OverBudget, spent}
	}
	j.reach(Starting)
	started, err := j.plan.Start(ctx)
	if err != nil {
		return err
	}
	j.sandbox, j.Receipt, j.workdir = started, started.Record().Receipt, started.Record().Workdir
	if err = errors.Join(j.keepEarlierReport(), j.save(j.dirs)); err == nil && j.settings.Fresh {
		err = j.clone(ctx)
	}
	if err != nil {
		_, _ = j.sandbox.Stop(context.Background(), sandbox.Stop{Code: NotStarted.Status(), Reason: err.Error()})
	}
	return err
}

// follow shows the tokens and the refusals that the host records, until stop is called.
func (j *Job) follow(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		r, err := receipt.Find(j.dirs.Receipts(), j.Receipt)
		if err != nil {
			return
		}
		refused := map[string]bool{}
		_ = r.Follow(ctx, func(e receipt.Entry) {
			if n := e.Network; n != nil && !n.Allowed && !refused[n.Host] && len(refused) < 100 {
				refused[n.Host] = true
				j.display.say("refused %s:%d: %s", n.Host, n.Port, n.Reason)
			}
			if u := e.Usage; u != nil {
				j.display.update(func(d *display) { d.tokens, d.usd = d.tokens+u.Input+u.CacheRead+u.CacheWrite+u.Output, d.usd+u.USD })
			}
		})
	}()
	still := j.display.animate()
	return func() {
		cancel()
		<-followed
		still()
	}
}

// work has the agent try until the check passes or something runs out.
func (j *Job) work(ctx context.Context) ending {
	s := j.settings
	ctx, cancel := j.limited(ctx)
	defer cancel()
	var feedback string
	for j.Tries = 1; ; j.Tries++ {
		failure, err := j.turn(ctx, feedback)
		var status int
		var output string
		if err == nil && s.Check != "" {
			status, output, err = j.check(ctx)
		}
		switch {
		case err != nil:
			return endingOf(err, Crashed)
		case s.Check != "" && status == 0:
			return ending{Done, "the check passed"}
		case s.Check == "" && failure == "":
			return ending{Done, "the agent finished; there was no check"}
		case j.spent() != "":
			return ending{OverBudget, j.spent()}
		case s.Check == "" || failure != "" && j.Tries == s.Tries:
			return ending{AgentFailed, failure}
		case j.Tries == s.Tries:
			return endf(CheckFailed, "the check ended with status %d on try %d of %[2]d", status, j.Tries)
		}
		feedback = j.retryPrompt(status, output, j.Tries+1)
	}
}

// limited returns a context that ends at the job's time limit.
func (j *Job) limited(ctx context.Context) (context.Context, func()) {
	if limit := j.settings.Timeout; limit > 0 {
		return context.WithTimeoutCause(ctx, limit, endf(TimedOut, "the time limit of %s was reached", limit))
	}
	return ctx, func() {}
}

// spent says which limit on spending has been reached, if one has.
func (j *Job) spent() string {
	var spent meter.Spent
	if j.entrant != nil {
		spent = j.entrant.race.stock.Spent()
	} else if j.Receipt != "" {
		if report, err := j.report((*receipt.Receipt).Activity); err == nil {
			spent = meter.Spent{Tokens: report.Usage.Tokens(), USD: report.Usage.USD}
		}
	}
	switch s := j.settings; {
	case s.MaxTokens > 0 && spent.Tokens >= s.MaxTokens:
		return fmt.Sprintf("the limit of %s tokens is spent", receipt.Number(s.MaxTokens))
	case s.Budget > 0 && spent.USD >= s.Budget:
		return fmt.Sprintf("the budget of %s is spent", receipt.Dollars(s.Budget))
	}
	return ""
}

func (j *Job) report(read func(*receipt.Receipt) (*receipt.Report, error)) (*receipt.Report, error) {
	r, err := receipt.Find(j.dirs.Receipts(), j.Receipt)
	if err != nil {
		return nil, err
	}
	return read(r)
}

// collect brings a fresh job's work back, however the job ended.
func (j *Job) collect(end ending) ending {
	if !j.settings.Fresh || end.outcome == Crashed {
		return end
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if err := j.bringBack(ctx); err != nil && end.outcome == Done {
		return ending{AgentFailed, err.Error()}
	} else if err != nil {
		j.display.say("%v", err)
	}
	return end
}

// leave stops the machine, or lets it stay. A machine that has ended knows best why.
func (j *Job) leave(end ending) ending {
	if j.settings.Stay && (end.outcome == Done || end.outcome == CheckFailed) {
		err := j.stay()
		if err == nil {
			return end
		}
		j.display.say("the machine cannot stay: %v", err)
	}
	stop := sandbox.Stop{Code: end.outcome.Status()}
	if end.outcome != Done {
		stop.Reason = end.detail
	}
	actual, err := j.sandbox.Stop(context.Background(), stop)
	switch {
	case end.outcome == Crashed && err == nil && actual.Code != sandbox.StatusFailed:
		return ending{Stopped, cmp.Or(actual.Reason, "it was stopped")}
	case end.outcome == Crashed && err == nil:
		return ending{Crashed, actual.Reason}
	case err != nil && (end.outcome == Crashed || end.outcome == Done):
		return ending{Crashed, err.Error()}
	}
	return end
}

func (j *Job) stay() error {
	if err := j.sandbox.Detach(context.Background(), sandbox.Detach{Stay: true}); err != nil {
		return err
	}
	j.display.say("the machine stays up until `jetable stop %s`", j.Name)
	for _, p := range j.sandbox.Record().Ports {
		address := fmt.Sprintf("http://localhost:%d", p.Host)
		j.Addresses = append(j.Addresses, address)
		j.display.say("its port %d is at %s", p.Guest, address)
	}
	return nil
}

func (j *Job) sumUp() {
	if report, err := j.report((*receipt.Receipt).Report); j.Receipt != "" && err == nil && !j.forwarded {
		for _, line := range report.Summary() {
			j.display.say("%s", line)
		}
	}
	if j.Branch != "" && j.Outcome != NotStarted {
		j.display.say("the commits are on the branch %s", j.Branch)
	}
	if j.Report != "" {
		j.display.say("the report is %s", filepath.Base(j.Report))
	}
	j.display.say("%s after %s: %s (%s)", j.Outcome, j.Ended.Sub(j.Started).Round(time.Second), j.Detail, filepath.Base(cmp.Or(j.File, j.Name)))
}
