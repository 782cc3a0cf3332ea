package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/cli/render"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/settings"
)

// statusNonePassed is that of a race in which no attempt passed, and of a bisection that found no turn.
const statusNonePassed = 1

type raceFormat struct{ json, html bool }

// raceResult is the JSON of `jetable race`.
type raceResult struct {
	Version  int            `json:"version"`
	Name     string         `json:"name"`
	Attempts []job.Standing `json:"attempts"`
}

// findRace returns the race of that name: on the server that --on names, or else wherever it was started from here.
func (a *app) findRace(cmd *cobra.Command, name string) (job.Course, bool) {
	name, err := settings.ParseName(name)
	server, given, _ := onFlag(cmd)
	if err != nil {
		return nil, false
	} else if course, ok := job.FindRace(a.dirs, name); server == "" && (ok || given) {
		return course, ok
	}
	servers, _ := remote.List(a.dirs)
	for _, s := range servers {
		if (!given || s.Name == server) && remote.Named(a.dirs, s.Name, job.AttemptName(name, 1)) != nil {
			if runner, ok := a.choose(s.Name).(job.Runner); ok {
				return runner.FindRace(name)
			}
		}
	}
	return nil, false
}

// orRace has a command that takes a sandbox's name do something else for a race's.
func (a *app) orRace(command *cobra.Command, do func(cmd *cobra.Command, course job.Course) error) *cobra.Command {
	run := command.RunE
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			if _, err := a.here().Get(args[0]); err != nil { // a sandbox may have taken the name since
				if course, ok := a.findRace(cmd, args[0]); ok {
					return do(cmd, course)
				}
			}
		}
		return run(cmd, args)
	}
	return command
}

func (a *app) awaitRace(cmd *cobra.Command, course job.Course) error {
	return a.followRace(cmd.Context(), course, raceFormat{}, false)
}

func (a *app) stopRace(cmd *cobra.Command, course job.Course) error {
	if err := course.Interrupt(cmd.Context()); err != nil {
		return err
	}
	return a.raceLog(cmd, course, true)
}

// raceLog prints a race's table as it is, or with follow, as it ends. Who passed makes no difference to the status.
func (a *app) raceLog(cmd *cobra.Command, course job.Course, follow bool) error {
	records, over, err := course.Attempts(cmd.Context())
	if err != nil {
		return err
	} else if !over && !follow {
		all, err := a.standings(records, nil, false)
		render.Standings(os.Stdout, all)
		return err
	}
	if err := a.awaitRace(cmd, course); !errors.Is(err, exitStatus(statusNonePassed)) {
		return err
	}
	return nil
}

// followRace watches one that another process runs. Ctrl-C stops it if this jetable owns it. Any other signal leaves it running.
func (a *app) followRace(ctx context.Context, course job.Course, format raceFormat, owns bool) error {
	following, stop := interruptOrLeave(ctx, owns, course.Interrupt)
	defer stop()
	return a.watchRace(following, course, format)
}

// interruptOrLeave returns a context that a signal ends with console.ErrDetached. With owns, the first Ctrl-C calls interrupt instead.
func interruptOrLeave(ctx context.Context, owns bool, interrupt func(context.Context) error) (_ context.Context, stop func()) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	following, leave := context.WithCancelCause(ctx)
	go func() {
		for s := range signals {
			if owns && s == syscall.SIGINT {
				owns = false // a second one does not wait
				go func() { _ = interrupt(ctx) }()
			} else {
				leave(console.ErrDetached)
			}
		}
	}()
	return following, func() {
		signal.Stop(signals)
		close(signals)
		leave(nil)
	}
}

// watchRace shows a race's table until it is over, and then its result.
func (a *app) watchRace(ctx context.Context, course job.Course, format raceFormat) error {
	board := render.NewBoard(os.Stderr)
	defer board.Clear()
	var all []job.Standing
	for {
		began := time.Now()
		records, over, err := course.Attempts(ctx)
		if err == nil {
			all, err = a.standings(records, all, over)
		}
		switch {
		case len(all) > 0 && (ctx.Err() != nil || errors.Is(err, sandbox.ErrLost)):
			board.Clear()
			a.say(fmt.Sprintf("the race goes on; `jetable wait %s` returns to it, and `jetable stop %[1]s` stops it", all[0].Record.Attempt.Race))
			if ctx.Err() != nil {
				return exitStatus(job.Stopped.Status())
			}
			return err
		case err != nil:
			return err
		case over:
			board.Clear()
			return a.concludeRace(all, format)
		}
		board.Show(all)
		select { // A large change takes a while to count.
		case <-ctx.Done():
		case <-time.After(max(400*time.Millisecond, 4*time.Since(began))):
		}
	}
}

// standings adds up the attempts, but for those that had ended before. One that runs may be caught in mid-write.
func (a *app) standings(records []job.Record, before []job.Standing, over bool) (all []job.Standing, _ error) {
	for i, r := range records {
		if !over && i < len(before) && before[i].Name == r.Name && before[i].Outcome != job.Running {
			all = append(all, before[i])
			continue
		}
		s, err := job.StandingOf(a.dirs, r)
		if err != nil && over {
			return nil, fmt.Errorf("%s: %w", r.Name, err)
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		return nil, errors.New("other jobs have taken the names of its attempts; `jetable receipt --list` shows their receipts")
	}
	return all, nil
}

// concludeRace prints the result, and has `diff` and `apply` with no ID mean the best attempt.
func (a *app) concludeRace(all []job.Standing, format raceFormat) (err error) {
	first, best := all[0].Record, job.Best(all)
	for _, s := range all {
		if r, err := receipt.Find(a.dirs.Receipts(), s.ID); err == nil && best >= 0 {
			_ = r.NoteBest(all[best].ID) // or they ask for one
		}
	}
	var table io.Writer = os.Stderr
	if format == (raceFormat{}) {
		table = os.Stdout
	}
	render.Result(table, all)
	if format.json {
		err = printJSON(raceResult{1, first.Attempt.Race, all})
	} else if format.html {
		err = a.writePage(func(w io.Writer) error { return render.RaceHTML(w, all) }, job.PagePath(a.dirs, first))
	}
	if err == nil && best < 0 {
		return exitStatus(statusNonePassed)
	}
	return err
}
