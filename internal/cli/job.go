package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newJobCommand) }

// jobOptions are the flags of `job` that do not describe the sandbox.
type jobOptions struct {
	list, dryRun bool
	// project and background are for the jetable that `watch` and -d start.
	project    string
	background bool
}

func newJobCommand(a *app) *cobra.Command {
	var options jobOptions
	command := &cobra.Command{
		Use:   "job [flags] [FILE]",
		Short: "Run the agent unattended on a file of instructions",
		Long: `Takes FILE, or else consignes.md or instructions.md in this folder, and has the
agent carry it out and write a report. The file is renamed at once, and its last
name shows the outcome. Its front matter may hold any key of jetable.toml.`,
		Example: "  jetable job --check 'make test' --timeout 2h --budget 5\n  jetable job -d --fresh fix-login.md",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := settings.BindJob(command.Flags())
	command.Flags().BoolVar(&options.list, "list", false, "list the jobs and their outcomes")
	command.Flags().BoolVar(&options.dryRun, "dry-run", false, "print what the agent would be asked, and take nothing")
	command.Flags().StringVar(&options.project, "project", "", "the folder to work in, instead of this one")
	command.Flags().BoolVar(&options.background, "background", false, "")
	_ = command.Flags().MarkHidden("background")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if !options.background {
			a.recoverJobs()
		}
		if options.list {
			return a.listJobs(cmd.Context(), a.choose(a.serverOf(flags)))
		}
		instructions, chosen, err := a.readJob(flags, options, args)
		if err != nil {
			return err
		}
		request := sandbox.Request{Settings: chosen, Confirm: a.confirm}
		if runner, ok := a.choose(chosen.On).(job.Runner); ok && !options.dryRun {
			return a.handOverJob(cmd.Context(), runner, instructions, request, options.background)
		}
		j, err := job.New(cmd.Context(), instructions, a.dirs, local.At(a.dirs), request)
		switch {
		case err != nil:
			return err
		case options.dryRun:
			fmt.Print(printable.Text(j.Describe()))
			return nil
		case chosen.Detach && !options.background:
			return detach("job", append(flags.Args(), "--project", chosen.StartFolder(), "--", j.Instructions()))
		}
		return runJob(cmd, j, options.background)
	}
	return command
}

func (a *app) readJob(flags *settings.Flags, options jobOptions, args []string) (_ *job.Instructions, chosen settings.Settings, err error) {
	project, err := realFolder(options.project)
	if err != nil {
		return nil, chosen, err
	}
	if len(args) == 0 {
		args = make([]string, 1)
		if args[0], err = job.Find(project); err != nil {
			return nil, chosen, err
		}
	}
	instructions, err := job.Read(args[0])
	if err != nil {
		return nil, chosen, err
	}
	chosen, err = a.settingsOf(project, flags, instructions.Settings)
	return instructions, chosen, err
}

func runJob(cmd *cobra.Command, j *job.Job, background bool) error {
	ctx, stop := console.Interruptible(cmd.Context())
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a job outlives whoever reads its progress
	log, err := j.Claim()
	if err != nil {
		return err
	}
	var screen io.Writer = os.Stderr
	if background {
		fmt.Println(j.Name)
		screen = nil
		_, _ = unix.Dup2(int(log.Fd()), 1), unix.Dup2(int(log.Fd()), 2)
	}
	outcome := j.Run(ctx, screen)
	for _, address := range j.Addresses {
		fmt.Println(address)
	}
	if outcome != job.Done {
		return exitStatus(outcome.Status())
	}
	return nil
}

// recoverJobs records the outcome of the jobs that a restart cut short.
func (a *app) recoverJobs() {
	for _, r := range job.Recover(a.dirs) {
		a.say(fmt.Sprintf("job %s was %s: %s; its file is now %s", r.Name, r.Outcome, r.Detail, r.File))
		chosen, err := settings.LoadUser(a.dirs)
		if err == nil {
			err = r.Notify(chosen.Notify)
		}
		if err != nil {
			a.say(err.Error())
		}
	}
}

// jobFor returns the job that `logs` is asked for, by its name or as this folder's latest.
// r is the receipt that the same question gives, or nil: a job has a log before it has a sandbox.
func (a *app) jobFor(args []string, r *receipt.Receipt) (job.Record, bool) {
	a.recoverJobs()
	records, _ := job.List(a.dirs)
	here, _ := realFolder(".")
	for _, j := range slices.Backward(records) {
		named := len(args) == 0 && j.Project == here || len(args) == 1 && j.Name == args[0]
		if r != nil && r.ID == j.Receipt || named && (r == nil || j.Started.After(r.Started) || j.Outcome == job.Running) {
			return j, true
		}
	}
	return job.Record{}, false
}

func (a *app) listJobs(ctx context.Context, host sandbox.Host) (err error) {
	var records []job.Record
	if runner, ok := host.(job.Runner); !ok {
		records, err = job.List(a.dirs)
	} else if records, err = runner.Jobs(ctx); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTARTED\tOUTCOME\tFILE")
	for _, r := range records {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable.Line(r.Name), r.Started.Local().Format(time.DateTime), printable.Line(string(r.Outcome)), printable.Line(cmp.Or(r.File, "-")))
	}
	return errors.Join(table.Flush(), err)
}
