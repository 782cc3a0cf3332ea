package job

import (
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
)

const freshCheck = "The check runs on a new machine, which gets your changes to the project's files, and nothing that you install."

// firstPrompt is the user's text, whole, and then how an unattended job works.
func (j *Job) firstPrompt() string {
	s := j.settings
	var b strings.Builder
	// A text that began with / would pass for one of the agent's own commands.
	fmt.Fprintf(&b, "Carry out these instructions.\n\n<instructions>\n%s\n</instructions>\n\n", j.instructions.Text)
	b.WriteString("Nobody is watching, and nobody can answer a question. Make reasonable choices, install what you need, and check your own work by running it.\n")
	if s.Check != "" {
		fmt.Fprintf(&b, "When you have finished, this command decides whether the job is done. Do not weaken what it tests:\n\n%s\n\n", s.Check)
	}
	if s.Check != "" && j.Attempt != nil {
		b.WriteString(freshCheck + "\n")
	}
	if s.Timeout > 0 {
		fmt.Fprintf(&b, "The job is stopped after %s, so save your work as you go.\n", s.Timeout)
	}
	if s.Stay {
		b.WriteString("The machine stays up after you exit. Run whatever must keep serving as a systemd service, so that it outlives you.\n")
	}
	if s.Fresh {
		b.WriteString("Commit your work on the current branch.\n")
	}
	if j.Attempt != nil { // whose files are compared, and applied
		return b.String()
	}
	fmt.Fprintf(&b, "Last, write %s in the current folder, in the language of the instructions: the choices that you made and why, "+
		"the checks that you ran and what they showed, and the problems that remain.\n", j.instructions.reportName())
	return b.String()
}

// retryPrompt sends the agent back with what the check said.
func (j *Job) retryPrompt(status int, output string, try int) string {
	next := "Mend the cause, and bring " + j.instructions.reportName() + " up to date."
	if j.Attempt != nil {
		next = "Mend the cause. " + freshCheck
	}
	return fmt.Sprintf("The job is not done: the check ended with status %d. This is try %d of %d.\n\n<command>\n%s\n</command>\n<output>\n%s\n</output>\n\n%s\n",
		status, try, j.settings.Tries, j.settings.Check, output, next)
}

// ownReport stands in for a report that the agent did not write.
func (j *Job) ownReport() string {
	report := fmt.Sprintf("# %s: %s\n\nThe agent wrote no report, so jetable wrote this one.\n\n    %s\n\nSee `jetable logs %[1]s` and `jetable receipt %[4]s`.\n",
		j.Name, j.Outcome, indent(j.Detail), j.Receipt)
	if j.lastWords != "" {
		report += "\nThe agent's last words:\n\n    " + indent(j.lastWords) + "\n"
	}
	return report
}

// indent keeps the guest's text inside a block of code, where it is not markup.
func indent(text string) string { return strings.ReplaceAll(printable.Text(text), "\n", "\n    ") }

// Describe says what the job would run, and what the agent would be asked.
func (j *Job) Describe() string {
	s := j.settings
	var b strings.Builder
	b.WriteString("command:")
	args, _ := j.plan.Agent.Plan.Turn("")
	for _, arg := range args {
		b.WriteString(" " + printable.Word(arg))
	}
	fmt.Fprintf(&b, "\nlimits (0 is none): %s, $%g, %d tokens, %d tries\n\n%s", s.Timeout, s.Budget, s.MaxTokens, s.Tries, j.firstPrompt())
	return b.String()
}
