package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox/local"
)

func init() { imageCommands = append(imageCommands, newImageKeepCommand) }

func newImageKeepCommand(a *app) *cobra.Command {
	var forget bool
	command := &cobra.Command{
		Use:   "keep SANDBOX | --forget",
		Short: "Keep what a sandbox has installed, for its project's later sandboxes",
		Long: `Show the packages and programs that a running sandbox has installed, and ask whether
its project's later sandboxes should have them. No other project gets them.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if forget == (len(args) > 0) {
				return errors.New("name a running sandbox from `jetable ls`, or pass --forget")
			} else if forget {
				return a.forgetKept()
			}
			s, err := a.awake(cmd, args[0])
			if err != nil {
				return err
			}
			if err = local.KeepInstalled(cmd.Context(), a.images(), s, a.agreeToKeep); err == nil {
				a.say("kept for " + s.Record().Project + "; `jetable image keep --forget` there takes it back")
			}
			return err
		},
	}
	command.Flags().BoolVar(&forget, "forget", false, "drop all that was kept for this project")
	return command
}

func (a *app) agreeToKeep(found local.Installed) error {
	var lines []string
	if len(found.Packages) > 0 {
		lines = append(lines, "packages: "+strings.Join(found.Packages, " "))
	}
	for _, p := range found.Places {
		lines = append(lines, fmt.Sprintf("%s (%s, %s)", printable.Line(p.Path), receipt.Count(p.Files, "file"), receipt.Bytes(p.Bytes)))
	}
	if len(lines) == 0 {
		return errors.New("the sandbox has installed nothing that can be kept; for files elsewhere, use `setup` in jetable.toml")
	}
	a.say("the sandbox has installed:\n  " + strings.Join(lines, "\n  "))
	return a.confirm("these will be in every later sandbox of its project")
}

func (a *app) forgetKept() error {
	dir, err := currentFolder()
	if err != nil {
		return err
	}
	had, err := local.ForgetKept(a.images(), dir)
	if err == nil && !had {
		return errors.New("nothing was kept for " + dir + "; run this at the top of the project")
	} else if err == nil {
		a.say("this project's next sandbox starts without what was kept")
	}
	return err
}
