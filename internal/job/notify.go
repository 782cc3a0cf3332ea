package job

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/printable"
)

const notifyPatience = time.Minute

// Notify runs the user's own command, if there is one, for a job that has
// ended. The facts reach it as variables, never as part of the command, and it
// runs outside the project, which the agent has written to.
func (r *Record) Notify(command string) error {
	if command == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), notifyPatience)
	defer cancel()
	shell := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	shell.Dir, shell.WaitDelay = "/", time.Second
	shell.Env = append(os.Environ(),
		"JETABLE_JOB="+r.Name, "JETABLE_OUTCOME="+string(r.Outcome), "JETABLE_DETAIL="+printable.Line(r.Detail),
		"JETABLE_PROJECT="+r.Project, "JETABLE_FILE="+r.File, "JETABLE_REPORT="+r.Report,
		"JETABLE_BRANCH="+r.Branch, "JETABLE_RECEIPT="+r.Receipt,
	)
	if output, err := shell.CombinedOutput(); err != nil && (shell.ProcessState == nil || !shell.ProcessState.Success()) {
		return fmt.Errorf("the notify command failed: %w: %.300s", err, strings.TrimSpace(string(output)))
	}
	return nil
}
