package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox/console"
)

func init() { imageCommands = append(imageCommands, newImageImportCommand) }

func newImageImportCommand(a *app) *cobra.Command {
	var options image.ImportOptions
	command := &cobra.Command{
		Use:   "import NAME DISK",
		Short: "Make an image of a bootable qcow2 or raw disk, such as another operating system's",
		Long: `Make an image of a bootable qcow2 or raw disk, such as another operating system's.

Its machines share no folder and run no command of jetable's. They get an
address by DHCP, follow the same network rules as any sandbox, and are reached
on their serial console, through a published port, or from a private network.`,
		Example: "  jetable image import openbsd openbsd.qcow2\n  jetable run --image openbsd --name bsd --network lab --keep -d",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a name and a disk, as in `jetable image import openbsd openbsd.qcow2`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := console.Interruptible(cmd.Context())
			defer stop()
			options.Arch, options.Firmware = strings.ToLower(options.Arch), strings.ToLower(options.Firmware)
			if _, err := a.images().Import(ctx, args[0], args[1], options); err != nil {
				return err
			}
			a.say("start it with `jetable run --image " + args[0] + " --keep -d`")
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Arch, "arch", "", "the disk's `processor`, amd64 or arm64 (default this computer's)")
	flags.StringVar(&options.Firmware, "firmware", "", "`bios` or uefi (default bios if the disk has boot code for it)")
	flags.BoolVar(&options.NoVirtio, "no-virtio", false, "give it a SATA disk and an Intel network card, for a system without virtio drivers")
	return command
}
