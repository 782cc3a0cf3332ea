package cli

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/sandbox"
)

func init() { register(newStopCommand) }

func newStopCommand(a *app) *cobra.Command {
	var how sandbox.Stop
	command := &cobra.Command{
		Use:   "stop [NAME...]",
		Short: "Stop sandboxes",
		Long: `Stop sandboxes. One that was started with --keep shuts down and keeps its disk.
Any other is thrown away. Receipts and held changes stay.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.each(names, func(name string) error { return a.stop(cmd, name, how) })
		},
	}
	command.Flags().BoolVar(&how.Save, "save", false, "save a kept sandbox's memory, so that it resumes with its processes")
	command.Flags().BoolVarP(&how.Kill, "force", "f", false, "do not wait for it to shut down, as in a power cut")
	command.MarkFlagsMutuallyExclusive("save", "force")
	return a.orRace(a.namesSandbox(onAnyHost(command), 1, math.MaxInt), a.stopRace)
}

func (a *app) stop(cmd *cobra.Command, name string, how sandbox.Stop) error {
	s, err := a.open(cmd, name)
	if err != nil {
		return err
	}
	info, err := s.Inspect(cmd.Context())
	if err != nil {
		return err
	} else if how.Save && (info.State == sandbox.Stopped || info.State == sandbox.Busy) {
		return fmt.Errorf("cannot save %s, which is not running; `jetable start %[1]s` starts it", info.Name)
	} else if info.State != sandbox.Running && info.State != sandbox.Gone { // a job may have yet to get its sandbox
		a.say(info.Name + " is not running")
		return nil
	}
	ending, err := sandbox.Halt(cmd.Context(), s, how)
	if ending.Unsaved {
		a.say(ending.Reason)
	}
	if _, tethered := s.(sandbox.Tethered); err == nil && (info.Detached || tethered) { // otherwise its own jetable does
		a.summarize(info.Receipt)
	}
	if err == nil && ending.Unsaved {
		return exitStatus(statusFailed)
	}
	return err
}
