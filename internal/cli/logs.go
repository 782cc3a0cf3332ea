package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/transcript"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/screen"
	"github.com/jetable/jetable/internal/wire"
)

func init() { register(newLogsCommand) }

func newLogsCommand(a *app) *cobra.Command {
	var follow, network bool
	command := &cobra.Command{
		Use:   "logs [NAME]",
		Short: "Show a job's progress, or what a detached or kept sandbox's command printed",
		Long: `Show what a detached or kept sandbox's command printed, also after it has gone.
With no name, it is this folder's latest.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if network {
				return a.networkLog(cmd.Context(), args, follow)
			}
			r, err := a.findReceipt(args)
			if j, ok := a.jobFor(args, r); ok {
				return j.CopyLog(cmd.Context(), a.dirs, os.Stdout, follow)
			}
			if err != nil {
				return err
			}
			return a.outputLog(cmd.Context(), r, follow)
		},
	}
	command.Flags().BoolVar(&network, "network", false, "show what the gateway allowed and refused instead")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the sandbox stops")
	return namesSandbox(command, 0, 1)
}

func (a *app) outputLog(ctx context.Context, r *receipt.Receipt, follow bool) error {
	if !transcript.Exists(r.Dir) {
		return fmt.Errorf("%s has no log: output is kept only with -d or --keep; `jetable logs --network %[1]s` shows its connections", printable.Word(r.Sandbox))
	}
	err := transcript.Read(ctx, r.Dir, func() bool { return follow && r.Running() }, showOutput())
	if ending, ok := sandbox.EndingOf(r); ok && err == nil && isTerminal(os.Stderr) {
		a.say(fmt.Sprintf("%s ended with status %d", r.Sandbox, ending.Code))
	}
	return err
}

// showOutput returns what prints a command's past output, without its control sequences on a terminal.
func showOutput() func(wire.Kind, []byte) error {
	files := map[wire.Kind]*os.File{wire.Stdout: os.Stdout, wire.Stderr: os.Stderr}
	filters := map[wire.Kind]*screen.Plain{}
	for kind, f := range files {
		if isTerminal(f) {
			filters[kind] = screen.NewPlain()
		}
	}
	return func(kind wire.Kind, data []byte) (err error) {
		if filter := filters[kind]; filter != nil {
			data = filter.Filter(data)
		}
		if f := files[kind]; f != nil {
			_, err = f.Write(data)
		}
		return err
	}
}
