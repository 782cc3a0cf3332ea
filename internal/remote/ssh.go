package remote

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/printable"
)

// statusLost is ssh's exit status when the failure is its own.
const statusLost = 255

// SSH returns the command that has user's shell on the server run line. For an
// empty user, ssh chooses. The options, such as -tt, outrank all others.
func (r Remote) SSH(ctx context.Context, user, line string, options ...string) *exec.Cmd {
	if user != "" {
		options = append([]string{"-l", user}, options...)
	}
	// Of two values for one option ssh takes the first, and its files come last.
	command := exec.CommandContext(ctx, "ssh", slices.Concat(options,
		[]string{"-o", "ForwardAgent=no", "-o", "ForwardX11=no", "-o", "ClearAllForwardings=yes", "-o", "GSSAPIDelegateCredentials=no",
			"-o", "Tunnel=no", "-o", "RemoteCommand=none", "-o", "EscapeChar=none"},
		noTerminalUnlessAsked(options), r.Options,
		[]string{"-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=8", "--", r.Host, line})...)
	command.WaitDelay = 2 * time.Second // a proxy command, or a master that stays, may hold the pipes
	return command
}

func noTerminalUnlessAsked(options []string) []string {
	if slices.Contains(options, "-t") || slices.Contains(options, "-tt") {
		return nil
	}
	return []string{"-T"}
}

// Jetable returns the command that runs the server's jetable, as the account, with no terminal.
func (r Remote) Jetable(ctx context.Context, args ...string) *exec.Cmd {
	return r.SSH(ctx, r.Account, "exec "+printable.Words(append([]string{r.Program}, args...)))
}

// Lost reports whether err, from one of these commands, means that the server was not reached, or no longer is.
func Lost(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && (exit.ExitCode() == statusLost || !exit.Exited())
}

// Explain words the failure of one of these commands, given what it printed on standard error.
func (r Remote) Explain(err error, stderr string) error {
	stderr = printable.Text(strings.TrimSpace(strings.ReplaceAll(stderr, "\r", "")))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("ssh is not installed; install OpenSSH's client")
	case stderr == "":
		stderr = err.Error()
	}
	if Lost(err) {
		return failure{fmt.Sprintf("cannot reach %s (%s) over ssh: %s", r.Name, r.Host, stderr), err}
	}
	return failure{fmt.Sprintf("on %s: %s", r.Name, stderr), err}
}

// A failure has ssh's words, and wraps its exit status.
type failure struct {
	text  string
	cause error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.cause }
