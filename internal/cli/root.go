package cli

import "github.com/spf13/cobra"

func newRootCommand(*app) *cobra.Command {
	return &cobra.Command{
		Use:   "jetable",
		Short: "A disposable machine for a coding agent",
	}
}
