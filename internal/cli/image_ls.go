package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image"
)

func init() { imageCommands = append(imageCommands, newImageListCommand) }

// An imageRow is one version of a name, or a derived image.
type imageRow struct {
	Name    string    `json:"name,omitempty"`
	Version int       `json:"version,omitempty"`
	Current bool      `json:"current"`
	ID      string    `json:"id"`
	Parent  string    `json:"parent,omitempty"`
	Arch    string    `json:"arch"`
	Created time.Time `json:"created"`
	// Bytes counts what it shares with other images too.
	Bytes   int64  `json:"bytes"`
	Note    string `json:"note"`
	Project string `json:"project,omitempty"`
}

func rowOf(i image.Image) imageRow {
	total, _ := image.Space(i.Dir)
	return imageRow{ID: i.ID, Parent: i.Parent, Arch: i.Arch, Created: i.Created, Bytes: total, Note: i.Note, Project: i.Project}
}

func newImageListCommand(a *app) *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use:     "ls [NAME]",
		Aliases: []string{"list", "history"},
		Short:   "List the images, or one image's versions",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			rows, err := a.imageRows(args, all)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(os.Stdout).Encode(rows)
			}
			return printImages(rows)
		},
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "also list earlier versions and derived images")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) imageRows(args []string, all bool) ([]imageRow, error) {
	store := a.images()
	histories, err := store.Histories()
	if len(args) > 0 {
		histories = make([]image.History, 1)
		histories[0], err = store.History(a.imageArg(args))
	}
	if err != nil {
		return nil, err
	}
	rows := []imageRow{}
	for _, h := range histories {
		for i, id := range h.IDs {
			current := i+1 == h.Current
			if id == "" || !current && !all && len(args) == 0 {
				continue
			}
			found, err := store.ByID(id)
			row := rowOf(found)
			if err != nil {
				row = imageRow{ID: id, Note: err.Error()}
			}
			row.Name, row.Version, row.Current = h.Name, i+1, current
			rows = append(rows, row)
		}
	}
	if !all || len(args) > 0 {
		return rows, nil
	}
	derived, err := store.Unnamed()
	for _, found := range derived {
		rows = append(rows, rowOf(found))
	}
	return rows, err
}

func printImages(rows []imageRow) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tVERSION\tID\tMADE\tSIZE\tNOTE")
	for _, row := range rows {
		name, version, note := row.Name, strconv.Itoa(row.Version), row.Note
		if row.Current {
			version += " (current)"
		}
		if name == "" {
			name, version = "(derived)", "-"
		}
		if row.Project != "" {
			note += ", for " + row.Project
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.100s\n", printable.Line(name), version, row.ID,
			row.Created.Local().Format("2006-01-02 15:04"), receipt.Bytes(row.Bytes), printable.Line(strings.Join(strings.Fields(note), " ")))
	}
	return table.Flush()
}
