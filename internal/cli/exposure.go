package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/doctor/exposure"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newExposureCommand) }

type exposureReport struct {
	Version int             `json:"version"`
	Walls   []wallReport    `json:"walls"`
	Items   []exposure.Item `json:"items"`
}

type wallReport struct {
	Name  settings.Wall `json:"name"`
	Tried bool          `json:"tried"`
	// Error says why the wall could not be tried.
	Error string `json:"error,omitempty"`
}

func newExposureCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "exposure [flags]",
		Short: "Show what an agent started here could reach, with no wall and behind each",
		Long: `Lists your keys, credentials and other things that an agent run directly could read, by name only.
Each wall that is installed, or the one that --isolation names, is then tried from inside with your
settings. The status is 1 if something is within reach that the settings do not allow.`,
		Args: cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	flags := settings.Bind(command.Flags())
	_ = command.Flags().MarkHidden("on")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("on") {
			return errors.New("`jetable exposure` works on this computer only; leave out --on, or run it on the server")
		}
		chosen, err := a.settings(flags)
		if err != nil {
			return err
		}
		request := sandbox.Request{Settings: chosen, Confirm: a.confirm}
		if err := a.here().ConfirmFolders(&request); err != nil {
			return err
		}
		walls := settings.Walls()
		if cmd.Flags().Changed("isolation") {
			walls = []settings.Wall{chosen.Isolation}
		}
		report := exposureReport{Version: 1, Items: append([]exposure.Item{}, exposure.Scan(chosen.Project, os.Environ())...)}
		for _, request.Settings.Isolation = range walls {
			err = exposure.Try(cmd.Context(), local.At(a.dirs), request, report.Items)
			tried := wallReport{Name: request.Settings.Isolation, Tried: err == nil}
			if err != nil {
				tried.Error = err.Error()
				a.say(fmt.Sprintf("the %s wall was not tried: %v", tried.Name, err))
			}
			report.Walls = append(report.Walls, tried)
		}
		if *asJSON {
			err = json.NewEncoder(os.Stdout).Encode(report)
		} else {
			err = report.print()
		}
		if err != nil {
			return err
		}
		return a.concludeExposure(report)
	}
	return command
}

func (r exposureReport) print() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(what, name, bare string, cell func(wall string) string) {
		cells := []string{what, name, bare}
		for _, w := range r.Walls {
			if w.Tried {
				cells = append(cells, cell(string(w.Name)))
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("WHAT", "NAME", "NO WALL", strings.ToUpper)
	for _, item := range r.Items {
		name := item.Name
		if rest, ok := strings.CutPrefix(name, os.Getenv("HOME")+"/"); ok {
			name = "~/" + rest
		}
		if item.Passphrase != nil {
			name += map[bool]string{true: " (passphrase)", false: " (no passphrase)"}[*item.Passphrase]
		}
		row(string(item.Kind), printable.Line(name), "exposed", func(wall string) string {
			return strings.Replace(string(item.Walls[wall]), string(exposure.Leaked), "LEAKED", 1)
		})
	}
	return table.Flush()
}

func (a *app) concludeExposure(r exposureReport) error {
	err := errors.New("no wall could be tried; `jetable doctor` says what to mend")
	for _, w := range r.Walls {
		if w.Tried {
			err = nil
		}
	}
	for _, item := range r.Items {
		for _, w := range r.Walls {
			if item.Walls[string(w.Name)] == exposure.Leaked {
				a.say(fmt.Sprintf("%s is within reach behind the %s wall, and should not be; move it, or use another wall", item.Name, w.Name))
				err = exitStatus(1)
			}
		}
	}
	return err
}
