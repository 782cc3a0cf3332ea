package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/sandbox/console"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newWatchCommand) }

func newWatchCommand(a *app) *cobra.Command {
	var parallel int
	var systemd, launchd bool
	command := &cobra.Command{
		Use:   "watch [flags] DIR",
		Short: "Run a job for each file of instructions that appears in a folder",
		Long: `Takes each consignes.md or instructions.md that appears in DIR or in one of its
direct subfolders, once it is completely written, and runs it as a job in the
folder where it is. The flags apply to every job.`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().IntVar(&parallel, "parallel", 1, "how many jobs may run at once")
	command.Flags().BoolVar(&systemd, "systemd", false, "print a systemd user unit that runs this watcher")
	command.Flags().BoolVar(&launchd, "launchd", false, "print a launchd agent that runs this watcher")
	command.MarkFlagsMutuallyExclusive("systemd", "launchd")
	flags := settings.BindJob(command.Flags())
	_, _ = command.Flags().MarkHidden("name"), command.Flags().MarkHidden("detach")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := realFolder(args[0])
		switch {
		case err != nil:
			return err
		case parallel < 1:
			return errors.New("--parallel takes a number from 1 up")
		case cmd.Flags().Changed("name"), cmd.Flags().Changed("detach"):
			return errors.New("watch takes no --name or -d; each job gets a name, and --systemd or --launchd runs it in the background")
		}
		passed := flags.Args()
		if a.yes {
			passed = append(passed, "--yes")
		}
		if systemd || launchd {
			return a.printService(launchd, append(passed, "--parallel", strconv.Itoa(parallel), dir))
		}
		ctx, stop := console.Interruptible(cmd.Context())
		defer stop()
		a.recoverJobs()
		a.say("watching " + dir + " for consignes.md and instructions.md")
		job.Watcher{
			Dir: dir, Parallel: parallel, Settle: 2 * time.Second, Retry: 15 * time.Second, Say: a.say,
			Run: func(ctx context.Context, file string) error { return a.runWatched(ctx, file, passed) },
		}.Watch(ctx)
		return nil
	}
	return command
}

// runWatched runs one job in a process of its own, which outlives a watcher that is killed.
func (a *app) runWatched(ctx context.Context, file string, flags []string) error {
	command, err := background("job", slices.Concat(flags, []string{"--project", filepath.Dir(file), "--", file})...)
	if err != nil {
		return err
	}
	name, err := awaitClaim(command)
	if err != nil {
		if _, gone := os.Lstat(file); gone != nil {
			return nil // another watcher has it
		}
		return fmt.Errorf("%s waits: %w", file, err)
	}
	a.say(fmt.Sprintf("job %s took %s; `jetable logs -f %[1]s` follows it", name, file))
	defer context.AfterFunc(ctx, func() { _ = command.Process.Signal(syscall.SIGTERM) })()
	_ = command.Wait()
	a.recoverJobs()
	if r, err := job.Load(a.dirs, name); err == nil {
		a.say(fmt.Sprintf("job %s: %s: %s", name, r.Outcome, r.Detail))
	}
	return nil
}

func (a *app) printService(launchd bool, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	service := job.Service{Args: append([]string{self, "watch"}, args...)}
	if service.Dir, err = os.Getwd(); err != nil {
		return err
	}
	for _, name := range []string{"PATH", "JETABLE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "SSL_CERT_FILE"} {
		if value := os.Getenv(name); value != "" {
			service.Env = append(service.Env, name+"="+value)
		}
	}
	if launchd {
		fmt.Print(service.Launchd(filepath.Join(a.dirs.State, "watch.log")))
	} else {
		fmt.Print(service.Systemd())
	}
	return nil
}
