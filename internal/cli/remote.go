package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/provision"
)

func init() { register(newRemoteCommand) }

func newRemoteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remote",
		Short:   "Prepare servers, so that --on can run sandboxes there",
		Example: "  jetable remote setup vps admin@203.0.113.5\n  jetable --on vps",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newRemoteSetupCommand(a), newRemoteListCommand(a), newRemoteRemoveCommand(a), newRemoteKeyCommand(a))
	cmd.AddCommand(newRemoteProveCommand(a), newRemoteReceiveCommand(a))
	return cmd
}

func newRemoteListCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the servers, as they were when last set up",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			all, err := remote.List(a.dirs)
			switch {
			case asJSON:
				out := json.NewEncoder(os.Stdout)
				out.SetIndent("", "  ")
				return cmp.Or(out.Encode(append([]remote.Remote{}, all...)), err)
			case len(all) > 0:
				return cmp.Or(printRemotes(all), err)
			case err == nil:
				a.say("there is no remote; `jetable remote setup NAME USER@HOST` adds one")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printRemotes(all []remote.Remote) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSERVER\tACCOUNT\tWALL\tHARDENED\tJETABLE\tSYSTEM")
	for _, r := range all {
		hardened := "no"
		if r.Hardened {
			hardened = "yes"
		}
		cells := []string{r.Name, r.Destination(), r.Account, cmp.Or(string(r.Wall), "(unfinished)"), hardened, r.Release, r.System}
		for i, cell := range cells {
			cells[i] = printable.Line(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func newRemoteRemoveCommand(a *app) *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:               "rm NAME",
		Aliases:           []string{"remove"},
		Short:             "Remove from a server what setup added, with its sandboxes",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeRemotes,
	}
	user := a.adminFlags(cmd)
	cmd.Flags().BoolVar(&forget, "forget", false, "only drop it from the list, and leave the server as it is")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := remote.Load(a.dirs, args[0])
		if forget && r.Name != "" && !errors.Is(err, remote.ErrNotFound) { // also one whose record is damaged
			return r.Forget(a.dirs)
		}
		if err == nil {
			err = provision.Remove(cmd.Context(), r, user)
		}
		if err != nil {
			return err
		}
		return r.Forget(a.dirs)
	}
	return cmd
}

// adminFlags gives cmd what it takes to act as root on a server.
func (a *app) adminFlags(cmd *cobra.Command) provision.User {
	fromInput := cmd.Flags().Bool("sudo-stdin", false, "read sudo's password from standard input")
	return provision.User{Output: os.Stdout, Confirm: a.confirm, Password: func(prompt string) (string, error) {
		if canAsk() {
			return askUnseen(prompt)
		}
		if !*fromInput {
			return "", errors.New("sudo wants a password on the server; use a terminal, or give it on standard input with --sudo-stdin")
		}
		line, _ := bufio.NewReader(io.LimitReader(os.Stdin, 4096)).ReadString('\n')
		return strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\ufeff"), nil
	}}
}

func completeRemotes(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	d, _ := dirs.Find()
	all, _ := remote.List(d)
	for _, r := range all {
		names = append(names, r.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
