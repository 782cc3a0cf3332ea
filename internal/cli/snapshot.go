package cli

import (
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
)

func init() {
	register(newSnapshotCommand)
	register(newRestoreCommand)
	register(newForkCommand)
}

func newSnapshotCommand(a *app) *cobra.Command {
	var remove bool
	command := &cobra.Command{
		Use:   "snapshot [NAME] [TAG]",
		Short: "Save a sandbox's memory, disk and shared folders at one instant",
		Long: `Save a sandbox's memory, disk and shared folders at one instant, for jetable restore.
With no tag, it lists the snapshots. They last as long as the sandbox does.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, unknown := a.open(cmd, args[0]); len(args) == 1 && unknown != nil { // one word that names no sandbox is a tag
				if name, err := a.nameHere(cmd); err == nil {
					args = []string{name, args[0]}
					a.say("taking " + printable.Line(args[1]) + " for a snapshot of " + name)
				}
			}
			switch {
			case len(args) == 1 && remove:
				return errors.New("no snapshot was named; use `jetable snapshot --rm NAME TAG`")
			case len(args) == 1:
				return a.listSnapshots(cmd, args[0])
			}
			s, err := openAs[sandbox.Snapshotter](a, cmd, args[0], "take snapshots of")
			if err != nil {
				return err
			} else if remove {
				return s.RemoveSnapshot(cmd.Context(), args[1])
			}
			return s.Snapshot(cmd.Context(), args[1])
		},
	}
	command.Flags().BoolVar(&remove, "rm", false, "remove the snapshot")
	return a.namesSandbox(onAnyHost(command), 1, 2)
}

func (a *app) listSnapshots(cmd *cobra.Command, name string) error {
	s, err := a.open(cmd, name)
	if err != nil {
		return err
	}
	info, err := s.Inspect(cmd.Context())
	if err != nil {
		return err
	}
	all, err := info.Snapshots, info.SnapshotFault
	if len(all) == 0 {
		a.say(fmt.Sprintf("%s has no snapshot; `jetable snapshot %[1]s TAG` takes one", info.Name))
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TAG\tTAKEN\tHOLDS")
	for _, snapshot := range all {
		holds := "disk, folders"
		if snapshot.Memory {
			holds = "memory, " + holds
		} else if info.FoldersOnly {
			holds = "folders"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable.Line(snapshot.Tag), snapshot.Taken.Local().Format(time.DateTime), holds)
	}
	return errors.Join(err, table.Flush())
}

func newRestoreCommand(a *app) *cobra.Command {
	return a.namesSandbox(onAnyHost(&cobra.Command{
		Use:   "restore [NAME] TAG",
		Short: "Take a sandbox and its shared folders back to a snapshot",
		Long: `Take a sandbox and its shared folders back to a snapshot.
A file that you have changed since is listed and left as it is. The state before
becomes a snapshot too, so a restore can be taken back.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := openAs[sandbox.Snapshotter](a, cmd, args[0], "restore")
			if err != nil {
				return err
			}
			outcome, err := s.Restore(cmd.Context(), args[1])
			if err != nil {
				return err
			}
			a.say(fmt.Sprintf("restored %s and %s; `jetable restore %[1]s %[3]s` takes that back",
				args[0], receipt.Count(len(outcome.Files.Done), "shared path")+a.onServer(), printable.Line(printable.Word(outcome.Undo))))
			for _, p := range outcome.Files.Kept {
				a.say(printable.Line("kept " + p.Path + ": " + p.Reason))
			}
			for _, p := range outcome.Files.Failed {
				a.say(printable.Line("cannot change " + p.Path + ": " + p.Reason))
				err = exitStatus(statusFailed)
			}
			return err
		},
	}), 2, 2)
}

func newForkCommand(a *app) *cobra.Command {
	return a.namesSandbox(&cobra.Command{
		Use:   "fork [NAME] NEW",
		Short: "Start a copy of a sandbox, with its processes",
		Long: `Start a copy of a sandbox, with its processes. The copy is detached and kept, has
its own name and receipt, and holds its writes until jetable apply NEW.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[1] == "" {
				return errors.New("the copy needs a name; use `jetable fork NAME NEW`")
			}
			s, err := openAs[sandbox.Forker](a, cmd, args[0], "fork")
			if err == nil {
				_, err = s.Fork(cmd.Context(), args[1])
			}
			return err
		},
	}, 2, 2)
}
