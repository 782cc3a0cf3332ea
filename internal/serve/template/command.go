package template

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

// status runs a command with the build's variables, and returns its exit status. Output that has no writer goes to the log.
func (w *work) status(ctx context.Context, c sandbox.Command) (int, error) {
	s, err := w.service.Backend.Open(ctx, w.sandbox.ID)
	if err != nil {
		return 0, err
	}
	c.Chore, c.Env = true, append(inside.Pairs(w.env), c.Env...)
	c.Stdout, c.Stderr = cmp.Or[io.Writer](c.Stdout, w.log), cmp.Or[io.Writer](c.Stderr, w.log)
	status, err := sandbox.Run(ctx, s, c)
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		err = service.Invalid.Errorf("%.500s", printable.Line(refusal.Error()))
	} else if errors.Is(err, sandbox.ErrEnded) {
		now, _ := w.service.Backend.Get(ctx, w.sandbox.ID) // one that is gone gives no reason
		err = w.log.failure("the build's sandbox stopped: %s", cmp.Or(now.Evicted, "it powered off, or was killed"))
	}
	return status, err
}

// run is status, for a command that must succeed.
func (w *work) run(ctx context.Context, what string, c sandbox.Command) error {
	status, err := w.status(ctx, c)
	if err == nil && status != 0 {
		return w.log.failure("%s failed with exit status %d", what, status)
	}
	return err
}

// shell runs a client's command as the SDK would, with a login shell, and with sh in an image that has no bash.
func (w *work) shell(command, user string) wire.Exec {
	const choose = `shell=/bin/bash; [ -x $shell ] || shell=/bin/sh; exec $shell -l -c "$1"`
	return wire.Exec{Args: []string{"/bin/sh", "-c", choose, "sh", command}, User: cmp.Or(user, w.user()), Dir: w.built.Dir, NoInput: true}
}

func (w *work) user() string { return cmp.Or(w.built.User, inside.User) }

// script is one of jetable's own, for root. No PATH of the client's hides its tools.
func script(text string, args ...string) sandbox.Command {
	return sandbox.Command{Exec: wire.Exec{Args: append([]string{"/bin/sh", "-ec", text, "sh"}, args...), Root: true, Dir: "/", Env: []string{"PATH=" + wire.Path}}}
}

// answer holds what a guest prints for the host, up to a limit.
type answer struct{ text bytes.Buffer }

func (a *answer) Write(data []byte) (int, error) {
	if a.text.Len()+len(data) > 2*maxText {
		return 0, io.ErrShortWrite
	}
	return a.text.Write(data)
}

// ask runs a command that prints n fields, each ended by a NUL.
func (w *work) ask(ctx context.Context, what string, c sandbox.Command, n int) ([]string, error) {
	var a answer
	c.Stdout = &a
	if err := w.run(ctx, what, c); err != nil {
		return nil, err
	}
	fields := strings.Split(a.text.String(), "\x00")
	if len(fields) != n+1 {
		return nil, service.Invalid.Errorf("%s gave too much, or something that makes no sense", what)
	}
	return fields[:n], nil
}

// expand puts the values of the sandbox's variables in texts, as a shell does between double quotes. It runs no command in them.
func (w *work) expand(ctx context.Context, texts ...string) ([]string, error) {
	if !strings.Contains(strings.Join(texts, ""), "$") {
		return texts, nil
	}
	special, command := regexp.MustCompile("\\\\\\$|[\\\\\"`]|\\$[A-Za-z_{]?"), `printf '%s\000'`
	for _, text := range texts {
		command += ` "` + special.ReplaceAllStringFunc(text, func(match string) string {
			if len(match) == 2 { // a variable, or a dollar sign that is escaped already
				return match
			}
			return `\` + match
		}) + `"`
	}
	return w.ask(ctx, "expanding variables", sandbox.Command{Exec: wire.Exec{Args: []string{"/bin/sh", "-c", command}, User: w.user(), Dir: w.built.Dir}}, len(texts))
}

// unpack has the guest program unpack an archive in dir.
func (w *work) unpack(ctx context.Context, role, dir string, archive io.Reader) error {
	// Run goes on reading its input after the command has failed, and takes a failed read for its end.
	r, pipe := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(pipe, archive)
		copied <- err
		_ = pipe.Close()
	}()
	err := w.run(ctx, "unpacking", sandbox.Command{Exec: wire.Exec{Args: []string{wire.Self, role, dir}, Root: true, Dir: "/"}, Stdin: r})
	_ = r.Close()
	if cut := <-copied; cut != nil && !errors.Is(cut, io.ErrClosedPipe) {
		return service.Invalid.Errorf("cannot read the archive: %.300s", printable.Line(cut.Error()))
	}
	return err
}
