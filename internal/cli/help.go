package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// groupCommands arranges the help by task.
func groupCommands(root *cobra.Command) {
	for _, group := range tasks() {
		root.AddGroup(&cobra.Group{ID: group[0], Title: group[0] + ":"})
		for _, command := range root.Commands() {
			if slices.Contains(strings.Fields(group[1]), command.Name()) {
				command.GroupID = group[0]
			}
		}
	}
	full := root.HelpFunc()
	root.AddCommand(&cobra.Command{Use: allTopic, Short: "Every command and flag"})
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		switch {
		case cmd == root:
			printOverview(cmd.OutOrStdout(), root)
		case cmd.Parent() == root && cmd.Name() == allTopic:
			root.InitDefaultHelpFlag()
			full(root, args)
		default:
			full(cmd, args)
		}
	})
}

// allTopic is the help topic that has what the overview leaves out.
const allTopic = "commands"

// tasks returns a title, and the commands under it. The overview gives each one line.
func tasks() [][2]string {
	return [][2]string{
		{"Start a sandbox", "claude opencode codex gemini shell run"},
		{"Leave it to work", "job watch race"},
		{"See, keep or undo its work", "receipt turns diff apply undo rewind bisect"},
		{"Get into a sandbox", "exec attach logs ssh cp allow publish"},
		{"Keep and branch sandboxes", "ls wait stop start rm snapshot restore fork"},
		{"Use other computers", "remote serve"},
		{"Look after this computer", "init login doctor exposure trust secret image gc"},
	}
}

// printOverview prints the help that fits a screen of 80 by 24.
func printOverview(w io.Writer, root *cobra.Command) {
	fmt.Fprintf(w, "%s\n\n%s\n\n", root.Long, root.Example)
	for _, task := range tasks() {
		fmt.Fprintf(w, "%-28s %s\n", task[0], task[1])
	}
	fmt.Fprintf(w, "%-28s completion version\n\n", "Other")
	fmt.Fprintf(w, "`jetable help COMMAND` explains one, and `jetable help %s` lists them\nall, with the flags of a sandbox.\n", allTopic)
}
