package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/doctor"
	"github.com/jetable/jetable/internal/printable"
)

func init() { register(newDoctorCommand) }

func newDoctorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check that sandboxes can start here, and say how to mend what stops them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			for _, check := range doctor.Checks(a.dirs) {
				mark := "ok  "
				detail, fault := check.Run(cmd.Context())
				if fault != nil {
					mark, detail = "FAIL", fault.Error()
					err = errors.New("sandboxes cannot start until the faults above are mended")
				}
				fmt.Printf("%s  %-13s %s\n", mark, check.Name, printable.Text(detail))
			}
			return err
		},
	}
}
