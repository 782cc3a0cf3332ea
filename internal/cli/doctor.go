package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/doctor"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newDoctorCommand) }

func newDoctorCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that sandboxes can start here, and say how to mend what stops them",
		Args:  cobra.NoArgs,
	}
	selfTest := command.Flags().Bool("self-test", false, "then start a sandbox, and try the share, the network, snapshots and undo")
	on := command.Flags().String("on", "", "check the `remote` of this name, and prove again that its account is kept apart")
	_ = command.RegisterFlagCompletionFunc("on", completeRemotes)
	flags := settings.BindOnly(command.Flags(), settings.ChoosesSetup)
	command.Flags().Lookup("agent").Usage = "instead, list what comes along of your set-up for this agent, and what does not"
	command.MarkFlagsMutuallyExclusive("on", "self-test", "agent")
	command.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if len(flags.Args()) > 0 {
			return a.doctorAgent(flags)
		}
		if *on != "" && *on != "local" {
			return a.doctorOn(cmd.Context(), *on)
		}
		for _, check := range doctor.Checks(a.dirs) {
			found := check.Run(cmd.Context())
			if printFinding(check.Name, found); found.Verdict == doctor.Broken {
				err = errors.New("sandboxes cannot start until the faults above are mended")
			}
		}
		if err != nil || !*selfTest {
			return err
		}
		return a.selfTest(cmd.Context())
	}
	return command
}

func printCheck(name, detail string, fault error) { printFinding(name, doctor.Judge(detail, fault)) }

func printFinding(name string, found doctor.Finding) {
	const indent = "\n                    "
	fmt.Printf("%-4s  %-13s %s\n", found.Verdict, name, strings.ReplaceAll(printable.Text(found.Detail), "\n", indent))
}
