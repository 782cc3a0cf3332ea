package job

import (
	"context"
	"fmt"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/sandbox"
)

// An Attempt is what a Record says of a job that is one of a race's. Its file is the user's own, and is not renamed.
type Attempt struct {
	Race string `json:"race"`
	// Number counts from 1 to Of.
	Number int    `json:"number"`
	Of     int    `json:"of"`
	Agent  string `json:"agent"`
	Model  string `json:"model,omitempty"`
	// Task is the start of the instructions.
	Task  string `json:"task"`
	Check string `json:"check,omitempty"`
	Stage Stage  `json:"stage,omitempty"`
	// Verdict is the latest check's. Words are the agent's last.
	Verdict *Verdict `json:"verdict,omitempty"`
	Words   string   `json:"words,omitempty"`
	// Process runs the race, for as long as the job's lock is held.
	Process int `json:"pid,omitempty"`
}

// A Stage is what an attempt that has not ended is doing.
type Stage string

// The stages.
const (
	Waiting  Stage = "waiting"
	Starting Stage = "starting"
	Working  Stage = "working"
	Checking Stage = "checking"
)

// A Verdict is how a check ended. Its Output is the guest's text.
type Verdict struct {
	Status int    `json:"status"`
	Output string `json:"output,omitempty"`
}

// AttemptName names an attempt, and its sandbox.
func AttemptName(race string, number int) string { return fmt.Sprintf("%s-%d", race, number) }

// An entrant is what a job has for being an attempt.
type entrant struct {
	race    *Race
	request sandbox.Request
	// judged is the point of its files that the latest check saw.
	judged receipt.Point
}

func (j *Job) reach(stage Stage) {
	if j.Attempt != nil {
		j.Attempt.Stage, j.Attempt.Words = stage, j.lastWords
		_ = j.save(j.dirs) // and again when it ends
	}
}

// planTrial plans the sandbox of a check. With no receipt, it is only fit to Make.
func (j *Job) planTrial(ctx context.Context, of *receipt.Receipt) (plan sandbox.Plan, err error) {
	request := j.entrant.request
	request.Settings.Name, request.Settings.Timeout, request.Settings.Detach = j.Name+"-check", 0, false
	plan, j.entrant.judged, err = j.entrant.race.stock.Trial(ctx, request, of)
	return plan, err
}

// judge runs the check in a new sandbox, which has the attempt's files and nothing else that it has touched.
func (j *Job) judge(ctx context.Context) (status int, output string, err error) {
	j.reach(Checking)
	release, err := j.entrant.race.checks.take(ctx)
	if err != nil {
		return 0, "", err
	}
	defer release()
	own, err := receipt.Find(j.dirs.Receipts(), j.Receipt)
	var plan sandbox.Plan
	if err == nil {
		plan, err = j.planTrial(ctx, own)
	}
	var fresh sandbox.Sandbox
	if err == nil {
		fresh, err = plan.Start(ctx)
	}
	if ctx.Err() != nil && err != nil {
		return 0, "", context.Cause(ctx)
	} else if err != nil {
		return 0, "", fmt.Errorf("the check's sandbox did not start: %w", err)
	}
	status, output, err = j.checkIn(ctx, fresh)
	_, _ = fresh.Stop(context.Background(), sandbox.Stop{Code: status, Kill: true}) // nothing of it is kept
	if err == nil {
		j.Attempt.Verdict = &Verdict{status, output}
	}
	return status, output, err
}

// confirm judges again an attempt that has passed and stopped, if its files changed after the check had taken them.
func (j *Job) confirm(ctx context.Context, end ending) ending {
	if j.entrant == nil || end.outcome != Done || j.settings.Check == "" {
		return end
	}
	own, err := receipt.Find(j.dirs.Receipts(), j.Receipt)
	// On a server the check reads the attempt's own copy, where a file may have come and gone meanwhile.
	moved := j.forwarded
	if err == nil && !moved {
		moved, err = own.MovedOn(j.entrant.judged)
	}
	status := 0
	if err == nil && moved {
		j.display.say("its files may have changed since the check")
		ctx, cancel := j.limited(ctx)
		defer cancel()
		status, _, err = j.judge(ctx)
	}
	if err != nil {
		return endingOf(err, Crashed)
	} else if status != 0 {
		return endf(CheckFailed, "its files changed after the check had passed, and the check then ended with status %d", status)
	}
	return end
}
