package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// groupCommands arranges the help by task.
func groupCommands(root *cobra.Command) {
	for _, group := range [][2]string{
		{"Start a sandbox:", "claude opencode codex gemini shell run job watch"},
		{"See what it did, and keep or undo that:", "receipt diff apply undo"},
		{"Work with a sandbox:", "ls exec attach logs wait ssh cp allow publish stop start rm snapshot restore fork"},
		{"Look after this computer:", "doctor exposure trust secret image gc"},
	} {
		root.AddGroup(&cobra.Group{ID: group[0], Title: group[0]})
		for _, command := range root.Commands() {
			if slices.Contains(strings.Fields(group[1]), command.Name()) {
				command.GroupID = group[0]
			}
		}
	}
}
