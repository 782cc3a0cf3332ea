package cli

import (
	"slices"
	"strings"
	"testing"
)

func help(t *testing.T, args ...string) string {
	t.Helper()
	t.Setenv("JETABLE_HOME", t.TempDir())
	var text strings.Builder
	root := Commands()
	root.SetOut(&text)
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestHelpFitsAScreenAndNamesEveryCommand(t *testing.T) {
	overview, all := help(t, "--help"), help(t, "help", allTopic)
	lines := strings.Split(overview, "\n") // the last is the prompt's
	if len(lines) > 24 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) {
		t.Errorf("the help does not fit 80 by 24:\n%s", overview)
	}
	for _, command := range Commands().Commands() {
		if command.IsAvailableCommand() && (!slices.Contains(strings.Fields(overview), command.Name()) || !strings.Contains(all, command.Short)) {
			t.Errorf("the help leaves out %s", command.Name())
		}
	}
	if !strings.Contains(all, "--allow") || !strings.Contains(help(t, "undo", "--help"), "--redo") {
		t.Errorf("the flags are missing from:\n%s", all)
	}
}
