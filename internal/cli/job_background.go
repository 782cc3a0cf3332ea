package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
)

// background returns a jetable that runs a job or a race in a session of its own.
func background(verb string, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	command := exec.Command(self, append([]string{verb, "--background"}, args...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command, err
}

// awaitClaim starts a background job, and returns its name once it has taken its file.
func awaitClaim(command *exec.Cmd) (string, error) {
	answer, err := command.StdoutPipe()
	if err != nil {
		return "", err
	}
	var complaint strings.Builder
	command.Stderr, command.WaitDelay = &complaint, time.Second
	if err := command.Start(); err != nil {
		return "", err
	}
	if name, err := bufio.NewReader(answer).ReadString('\n'); err == nil {
		return strings.TrimSpace(name), nil
	}
	err = command.Wait()
	line := strings.TrimSpace(complaint.String())
	return "", errors.New(cmp.Or(strings.TrimPrefix(line, "jetable: "), fmt.Sprint("the job did not start: ", err)))
}

// detach hands a job or a race, whose questions the user has answered, to another process.
func detach(verb string, args []string) error {
	command, err := background(verb, append([]string{"--yes"}, args...)...)
	if err != nil {
		return err
	}
	name, err := awaitClaim(command)
	if err == nil {
		fmt.Println(name)
	}
	return err
}

// handOverJob gives a job to a host that runs it by itself, and follows it unless it is detached. In the background it prints only its name.
func (a *app) handOverJob(ctx context.Context, runner job.Runner, in *job.Instructions, request sandbox.Request, background bool) error {
	request.Settings.Detach = request.Settings.Detach && !background
	j, err := runner.StartJob(ctx, in, request)
	switch {
	case err != nil:
		return err
	case request.Settings.Detach:
		fmt.Println(j.Record().Name)
		return nil
	case background:
		fmt.Println(j.Record().Name)
		return a.followJob(ctx, j, io.Discard, true)
	}
	return a.followJob(ctx, j, os.Stderr, true)
}

// followJob shows such a job's progress to its end. Ctrl-C stops it if this jetable owns it. Any other signal leaves it running.
func (a *app) followJob(ctx context.Context, j job.Followed, screen io.Writer, owns bool) error {
	following, stop := interruptOrLeave(ctx, owns, j.Interrupt)
	err := j.Follow(following, screen)
	stop()
	if errors.Is(err, console.ErrDetached) {
		a.sayDetached(j)
		return nil
	} else if err != nil {
		return err
	}
	return a.wait(ctx, j)
}
