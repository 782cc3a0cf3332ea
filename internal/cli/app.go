// Package cli is jetable's command line. Each command has a file, and does
// little more than read its arguments and print.
//
// Standard output belongs to what the user asked for. jetable's own remarks go
// to standard error, as "what failed: why; what to do".
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
)

// app is what every command shares.
type app struct {
	dirs dirs.Dirs
	// yes answers every question.
	yes bool
	// chosen is the command's host, once it has one, and on is that one's name, unless it is this computer.
	chosen sandbox.Recorder
	on     string
	// signingIn is set for a sandbox that did no work to sum up.
	signingIn bool
}

// exitStatus is the error that ends jetable with that status, and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// say prints one remark. Control characters in it are shown, not obeyed.
func (a *app) say(text string) { progress.Say(remote.Hint(a.on, text)) }

// isTerminal reports whether f is a terminal.
func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// canAsk reports whether someone is there to answer a question.
func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// confirm states a risk, and returns nil only if the user takes it.
func (a *app) confirm(risk string) error {
	if a.yes {
		return nil
	}
	if !canAsk() {
		return fmt.Errorf("%s; pass --yes to go ahead", risk)
	}
	if !a.ask(risk + ". Go ahead?") {
		return errors.New("cancelled")
	}
	return nil
}

// ask puts a yes-or-no question on the terminal. The default is no.
func (a *app) ask(question string) bool {
	fmt.Fprintf(os.Stderr, "jetable: %s [y/N] ", printable.Text(question))
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
