package provision

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/firewall"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
)

//go:embed scripts
var scripts embed.FS

// reader runs the script that follows a line "jetable-script LENGTH" on its
// input, if all of it arrives, and leaves the rest of the input to it. It passes
// over a password that sudo did not want. Every login shell reads it alike.
const reader = `env LC_ALL=C bash -c 'while read -r word size && [ "$word" != jetable-script ]; do :; done; read -r -N "$size" script && eval "$script"'`

// frame is the start of reader's input.
func frame(password, script string) string {
	return fmt.Sprintf("%s\njetable-script %d\n%s", password, len(script), script)
}

// sudo reads the password from the input, and neither uses nor leaves a ticket.
const sudo = "sudo -k -S -p '' "

// mostOutput bounds what is kept of the server's answer.
const mostOutput = 1 << 20

// vars are a script's variables.
type vars map[string]string

// source returns a script of the folder scripts, ready for bash.
func source(name string, values vars) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&text, "%s=%s\n", key, printable.Word(values[key]))
	}
	for _, name := range []string{"common", name} {
		content, _ := scripts.ReadFile("scripts/" + name + ".sh")
		text.Write(content)
	}
	return text.String()
}

// A session shares one connection for each user among its commands, so that ssh asks its questions once.
type session struct {
	remote.Remote
	// sockets is the folder of ssh's control sockets. Without it each command logs in anew.
	sockets string
	// options are more for ssh.
	options []string
	// root goes before a command to make it root's, and password before its input.
	root, password string
}

func connect(r remote.Remote) (*session, error) {
	sockets, err := os.MkdirTemp("/tmp", "jetable-ssh-") // a socket's path must be short
	r.Options = append(slices.Clone(r.Options), "-o", "Compression=yes", "-o", "ConnectTimeout=60")
	return &session{Remote: r, sockets: sockets}, err
}

// anew returns a session whose every command is a new login, with a key.
func (s *session) anew() *session {
	fresh := *s
	fresh.sockets, fresh.options = "", []string{"-o", "PreferredAuthentications=publickey"}
	return &fresh
}

func (s *session) close() {
	entries, _ := os.ReadDir(s.sockets)
	for _, entry := range entries {
		_ = exec.Command("ssh", "-F", os.DevNull, "-S", s.sockets+"/"+entry.Name(), "-O", "exit", "server").Run()
	}
	_ = os.RemoveAll(s.sockets)
}

// run has user's shell run line, and returns what it printed. That is also shown, if shown is not nil.
func (s *session) run(ctx context.Context, user, line string, input io.Reader, shown io.Writer) (string, error) {
	sharing := []string{"-S", "none"}
	if s.sockets != "" {
		sharing = []string{"-S", s.sockets + "/%r", "-o", "ControlMaster=auto", "-o", "ControlPersist=120"}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	output := &bounded{full: func() { cancel(fmt.Errorf("%s sent too long an answer", s.Name)) }}
	var complaint child.Tail
	command := s.SSH(ctx, user, line, append(sharing, s.options...)...)
	command.Stdin, command.Stdout, command.Stderr = input, output, &complaint
	if shown != nil {
		command.Stdout = io.MultiWriter(output, shown)
	}
	err := command.Run()
	if errors.Is(err, exec.ErrWaitDelay) { // the shared connection outlives the command
		err = nil
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return output.text.String(), s.Explain(err, complaint.String())
}

// A task is a script for the admin to run.
type task struct {
	script string
	vars   vars
	// input follows the script, and shown gets its output.
	input io.Reader
	shown io.Writer
}

// do runs a task: as root, once becomeRoot has been called.
func (s *session) do(ctx context.Context, t task) (string, error) {
	values := vars{"lib": libDir, "account": s.Account, "description": firewall.Description}
	maps.Copy(values, t.vars)
	var input io.Reader = strings.NewReader(frame(s.password, source(t.script, values)))
	if t.input != nil {
		input = io.MultiReader(input, t.input)
	}
	return s.run(ctx, s.Admin, s.root+reader, input, t.shown)
}

// becomeRoot makes later tasks root's. A password is tried alone, or sudo would take the script's lines for more tries.
func (s *session) becomeRoot(ctx context.Context, f facts, ask func(prompt string) (string, error)) (err error) {
	switch f.one("root") {
	case "already":
		return nil
	case "sudo":
		s.root = "sudo -n "
		return nil
	}
	if s.password, err = ask(fmt.Sprintf("sudo password of %s on %s", f.one("user"), s.Name)); err != nil {
		return err
	}
	s.root = sudo
	_, err = s.run(ctx, s.Admin, sudo+"true", strings.NewReader(s.password+"\n"), nil)
	if err != nil && !remote.Lost(err) {
		return fmt.Errorf("%w\nsudo refused, and nothing was changed; check the password, and that %s may use sudo", err, f.one("user"))
	}
	return err
}

// jetable runs the server's jetable as the account.
func (s *session) jetable(ctx context.Context, input io.Reader, args ...string) (string, error) {
	return s.run(ctx, s.Account, "exec "+printable.Words(append([]string{s.Program}, args...)), input, nil)
}

// bounded keeps mostOutput bytes, and calls full when there are more.
type bounded struct {
	text bytes.Buffer
	full func()
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > mostOutput {
		b.full()
		return len(p), nil
	}
	return b.text.Write(p)
}
