package template

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/interpreter"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

const (
	// checkPatience is how long a start command may take to be ready, and checkPause the time between two checks.
	checkPatience = 10 * time.Minute
	checkPause    = 250 * time.Millisecond
)

// smallSS is as much of ss as the SDK's waitForPort needs, which few images have.
const smallSS = `command -v ss >/dev/null || ss() { for port; do :; done; grep -hsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "${port#:}") [0-9A-F:]+ 0[7A]" /proc/net/tcp* /proc/net/udp*; }
`

// finish leaves the sandbox as the template's sandboxes are to begin.
func (w *work) finish(ctx context.Context) error {
	w.log.begin("finalize", "finishing")
	// What the steps have read and written would be in the memory of every sandbox.
	if err := w.run(ctx, "emptying the caches", script("sync; echo 1 >/proc/sys/vm/drop_caches")); err != nil {
		return err
	}
	if w.built.Interpreter = w.built.Interpreter || w.recipe.interpreter != ""; w.built.Interpreter {
		bare := *w // code is not to see the build's variables
		bare.env = nil
		if err := bare.run(ctx, "starting the interpreter", sandbox.Command{Exec: interpreter.Warm(w.built)}); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	guest := inside.Of(w.service.Backend, w.sandbox.ID)
	if w.build.Start, w.build.Check = w.recipe.Start, w.recipe.Check; w.recipe.Start != "" {
		stop, err := w.launch(ctx, guest, cancel)
		if err != nil {
			return err
		}
		defer stop()
	}
	err := w.awaitReady(ctx)
	if err == nil {
		_ = guest.Warm(ctx) // the image may have no bash
	}
	return cmp.Or(context.Cause(ctx), err)
}

// launch starts the start command, and passes its output to the log until stop is called. If it fails meanwhile, so does the build.
func (w *work) launch(ctx context.Context, guest inside.Guest, fail context.CancelCauseFunc) (stop func(), err error) {
	w.log.say("info", "%s", Step{Type: "START", Args: []string{w.recipe.Start}})
	// As the base, the variables are not listed with the command.
	task, err := inside.Start(service.Sandbox{Env: w.env}, w.shell(w.recipe.Start, ""), nil)
	if err != nil {
		return nil, err
	}
	task.Tag, task.Follow = "start", wire.FollowNew
	text, _ := json.Marshal(task) // it has only text
	if _, err := guest.Write(ctx, wire.FileOp{User: "root", Path: wire.BootTask, Mode: 0o600}, bytes.NewReader(text)); err != nil {
		return nil, err
	}
	following, cancel := context.WithCancel(ctx)
	f, err := guest.Follow(following, task)
	if err != nil {
		cancel()
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer f.Close()
		err := f.Wait(func(_ wire.Kind, data []byte) error {
			_, err := w.log.Write(data)
			return err
		})
		if err == nil && f.State.End.Status != 0 {
			fail(w.log.failure("the start command failed with exit status %d", f.State.End.Status))
		}
	}()
	return func() {
		cancel()
		<-done
	}, nil
}

func (w *work) awaitReady(ctx context.Context) error {
	if w.recipe.Check == "" {
		return nil
	}
	w.log.say("info", "%s", Step{Type: "READY", Args: []string{w.recipe.Check}})
	limited, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	for last := ""; ; {
		var said answer
		status, err := w.status(limited, sandbox.Command{Exec: w.shell(smallSS+w.recipe.Check, ""), Stdout: &said, Stderr: &said})
		if text := said.text.String(); text != last { // most say the same each time
			_, _ = io.WriteString(w.log, text+"\n")
			last = text
		}
		if err == nil && status == 0 {
			return nil
		} else if err == nil {
			err = sleep(limited, checkPause)
		}
		if err != nil && limited.Err() != nil && ctx.Err() == nil {
			return w.log.failure("the ready command did not succeed within %s", checkPatience)
		} else if err != nil {
			return err
		}
	}
}
