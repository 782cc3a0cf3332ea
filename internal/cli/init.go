package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/starter"
)

func init() { register(newInitCommand) }

func newInitCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Look at this project, and write a short " + settings.ProjectFile,
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dir, err := currentFolder()
			if err != nil {
				return err
			}
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if strings.EqualFold(entry.Name(), settings.ProjectFile) {
					return fmt.Errorf("%s is there already; edit it, or remove it first", entry.Name())
				}
			}
			f, err := os.OpenFile(filepath.Join(dir, settings.ProjectFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if err != nil {
				return err
			}
			text := starter.Text(dir)
			_, err = f.WriteString(text)
			if err := errors.Join(err, f.Close()); err != nil {
				return errors.Join(err, os.Remove(f.Name()))
			}
			fmt.Print(text)
			a.say("wrote " + settings.ProjectFile)
			return nil
		},
	}
}
