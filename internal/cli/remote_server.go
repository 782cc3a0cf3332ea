package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/version"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/proof"
	"github.com/jetable/jetable/internal/remote/provision"
	"github.com/jetable/jetable/internal/settings"
)

// doctorOn is doctor for a server, where it runs `remote prove`.
func (a *app) doctorOn(ctx context.Context, name string) error {
	r, err := remote.Load(a.dirs, name)
	if err != nil {
		return err
	}
	report, err := provision.Prove(ctx, r)
	if err != nil {
		return err
	}
	release := proof.Check{Name: "jetable", Detail: report.Release + ", as here"}
	if report.Release != version.String() {
		release.Detail = fmt.Sprintf("%s there and %s here; `jetable remote setup %s` puts this one there", report.Release, version.String(), r.Name)
	}
	if r.Wall == "" {
		release.Detail, release.Failed = fmt.Sprintf("its setup did not finish; run `jetable remote setup %s`", r.Name), true
	}
	report.Checks = append(report.Checks, release)
	if report.Print(os.Stdout); !report.Holds() {
		return fmt.Errorf("%s is not as it should be until the faults above are mended", r.Name)
	}
	return nil
}

// The commands below run on a server, as its account, for the jetable of another computer.

func newRemoteProveCommand(a *app) *cobra.Command {
	var wall string
	var choose bool
	cmd := &cobra.Command{
		Use:    "prove",
		Short:  "Try what this account must not be able to do, and print the report",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := proof.Run(cmd.Context(), a.dirs, settings.Wall(wall))
			if err == nil && choose {
				err = report.Choose(a.dirs)
			}
			if err != nil {
				return err
			}
			fmt.Println() // after whatever the login shell has printed
			return json.NewEncoder(os.Stdout).Encode(report)
		},
	}
	cmd.Flags().StringVar(&wall, "wall", "", "the wall that must work")
	cmd.Flags().BoolVar(&choose, "choose", false, "make the best wall this account's default")
	return cmd
}

func newRemoteReceiveCommand(a *app) *cobra.Command {
	var ask bool
	cmd := &cobra.Command{
		Use:    "receive NAME ID",
		Short:  "Take an image from standard input",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			store := image.Store{Dir: a.dirs.Images()}
			if !ask {
				return store.Receive(cmd.Context(), args[0], args[1], os.Stdin)
			}
			if current, err := store.Get(args[0]); err == nil && current.ID == args[1] {
				fmt.Println("present")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&ask, "ask", false, "only say whether it is the current version already")
	return cmd
}
