package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newRaceCommand) }

// raceOptions are the flags of `race` that do not describe the sandboxes.
type raceOptions struct {
	prompt, follow    string
	each              int
	first, background bool
	format            raceFormat
}

func newRaceCommand(a *app) *cobra.Command {
	var o raceOptions
	command := &cobra.Command{
		Use:   "race [flags] [FILE]",
		Short: "Have several agents try the same task, and keep the best",
		Long: `Runs a job's file, or --prompt, in several sandboxes at once: one for each --agent
and --model, -n times over. All see the folder as it is now, and change nothing
in it. --check judges each in a new sandbox. The status is 0 if any passed.`,
		Example: `  jetable race -n 3 --prompt 'Fix the flaky login test' --check 'make test'
  jetable race --agent claude --agent opencode --first --budget 5 task.md
  jetable race --from dev@4 -n 4 --prompt 'Now make it fast'`,
		Args: cobra.MaximumNArgs(1),
	}
	set := command.Flags()
	set.StringVar(&o.prompt, "prompt", "", "what the agents are to do, in place of a file")
	set.IntVarP(&o.each, "attempts", "n", 0, "`N` attempts for each agent and model (default 1, or 2 if there is only one)")
	set.BoolVar(&o.first, "first", false, "stop the others when one passes")
	set.BoolVar(&o.format.json, "json", false, "print the result as JSON")
	set.BoolVar(&o.format.html, "html", false, "print one page, with the attempts side by side")
	set.StringVar(&o.follow, "follow", "", "follow the race of this `NAME` to its end, and start none")
	set.BoolVar(&o.background, "background", false, "")
	_ = set.MarkHidden("background")
	flags := settings.BindRace(set)
	command.MarkFlagsMutuallyExclusive("json", "html")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if o.follow != "" {
			course, ok := a.findRace(cmd, o.follow)
			if !ok {
				return fmt.Errorf("no race is named %.80q; `jetable job --list` lists their attempts", o.follow)
			}
			return a.followRace(cmd.Context(), course, o.format, false)
		}
		entry, err := a.readRace(cmd, flags, o, args)
		switch {
		case err != nil:
			return err
		case entry.Requests[0].Settings.On != "":
			return a.handOverRace(cmd.Context(), entry, o)
		case entry.Requests[0].Settings.Detach && !o.background:
			return detachRace(entry, flags, o)
		}
		return a.runRace(cmd.Context(), entry, o)
	}
	return command
}

func (a *app) readRace(cmd *cobra.Command, flags *settings.Flags, o raceOptions, args []string) (e job.Entry, err error) {
	if cmd.Flags().Changed("attempts") && (o.each < 1 || o.each > job.MaxAttempts) {
		return e, fmt.Errorf("bad -n %d: write a number from 1 to %d", o.each, job.MaxAttempts)
	}
	project, err := realFolder(".")
	if err != nil {
		return e, err
	}
	if e.Instructions, err = raceInstructions(cmd, project, o.prompt, args); err != nil {
		return e, err
	}
	chosen, err := a.settingsOf(project, flags, e.Instructions.Settings)
	if err != nil {
		return e, err
	} else if chosen.Detach && !o.background && o.format != (raceFormat{}) {
		return e, errors.New("with -d there is no result yet; `jetable race --follow NAME` takes --json and --html")
	}
	lineup := flags.Lineup()
	if o.each == 0 {
		o.each = max(1, 3-len(lineup))
	}
	request := sandbox.Request{Settings: chosen, Confirm: a.confirm}
	if err := a.here().ConfirmFolders(&request); err != nil {
		return e, err
	}
	e.Name, e.First = cmp.Or(chosen.Name, sandbox.NewName(chosen.Project)), o.first
	for _, own := range lineup {
		if request.Settings, err = settings.Load(a.dirs, project, own, e.Instructions.Settings); err != nil {
			return e, err
		}
		e.Requests = append(e.Requests, slices.Repeat([]sandbox.Request{request}, o.each)...)
	}
	return e, e.Settle()
}

func raceInstructions(cmd *cobra.Command, project, prompt string, args []string) (*job.Instructions, error) {
	switch given := cmd.Flags().Changed("prompt"); {
	case given && len(args) > 0:
		return nil, errors.New("give a file or --prompt, and not both; a prompt of several words needs quotes")
	case given:
		return job.Prompt(prompt)
	case len(args) > 0:
		return job.Read(args[0])
	}
	file, err := job.Find(project)
	if errors.Is(err, job.ErrNoFile) {
		return nil, fmt.Errorf("%w in %s; name a file, or give --prompt", job.ErrNoFile, project)
	} else if err != nil {
		return nil, err
	}
	return job.Read(file)
}

// runRace runs one in this process. In the background it prints only its name.
func (a *app) runRace(ctx context.Context, e job.Entry, o raceOptions) error {
	running, stop := console.Interruptible(ctx)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a race outlives whoever reads its progress
	a.recoverJobs()
	race, err := job.NewRace(running, a.dirs, a.here().SayingOnce(), e)
	if err != nil {
		return err
	}
	log, err := race.Claim()
	if err != nil {
		return err
	}
	if o.background {
		fmt.Println(e.Name)
		_, _ = unix.Dup2(int(log.Fd()), 1), unix.Dup2(int(log.Fd()), 2)
	} else if n := race.AtOnce(); n < len(e.Requests) {
		a.say(fmt.Sprintf("memory allows %d of the %d attempts at once; closing programs, or a smaller --memory, allows more", n, len(e.Requests)))
	}
	race.Make(running)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		race.Run(running)
	}()
	defer func() { <-ended }()
	course, _ := job.FindRace(a.dirs, e.Name)
	if o.background {
		<-ended
	}
	return a.watchRace(ctx, course, o.format)
}

// detachRace spells the race again for another process.
func detachRace(e job.Entry, flags *settings.Flags, o raceOptions) error {
	args := append(flags.Args("name"), "--name="+e.Name, "--first="+strconv.FormatBool(o.first))
	if o.each > 0 {
		args = append(args, "--attempts="+strconv.Itoa(o.each))
	}
	if e.Instructions.Path == "" {
		return detach("race", append(args, "--prompt="+o.prompt))
	}
	return detach("race", append(args, "--", e.Instructions.Path))
}

func (a *app) handOverRace(ctx context.Context, e job.Entry, o raceOptions) error {
	s := e.Requests[0].Settings
	runner, ok := a.choose(s.On).(job.Runner)
	if !ok {
		return sandbox.Unsupported("run", "a race")
	}
	course, err := runner.StartRace(ctx, e)
	if err != nil {
		return err
	} else if s.Detach {
		fmt.Println(e.Name)
		return nil
	}
	return a.followRace(ctx, course, o.format, true)
}
