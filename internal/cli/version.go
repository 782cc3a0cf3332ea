package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/version"
)

func init() { register(newVersionCommand) }

func newVersionCommand(*app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print jetable's version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("jetable %s %s/%s\n", version.String(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
