package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
)

// A turnFlag is the values of --turn.
type turnFlag []string

func (f *turnFlag) add(command *cobra.Command, usage string) {
	command.Flags().StringArrayVar((*[]string)(f), "turn", nil, usage+", or a range such as 2-4 or 3-")
}

// spans is empty when the flag was not given.
func (f turnFlag) spans(r *receipt.Receipt) ([]journal.Span, error) {
	if len(f) == 0 {
		return nil, nil
	}
	return r.During(strings.Join(f, ","))
}

// of names what the command is about.
func (f turnFlag) of(r *receipt.Receipt) string {
	if len(f) == 0 {
		return "receipt " + r.ID
	}
	return "turn " + printable.Line(strings.Join(f, ",")) + " of receipt " + r.ID
}
