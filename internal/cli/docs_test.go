package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	fenced = regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")
	// A command line ends where the next begins, or at a comment or a redirection.
	typed  = regexp.MustCompile(`(?m)(?:^|\$ |; |&& |\| )jetable ([^\n;&|#<>]*)`)
	quoted = regexp.MustCompile("`jetable ([^\n`\"|;&<>]*)`")
	word   = regexp.MustCompile(`^[a-z][a-z-]*$`)
)

// checkLine finds a command or a flag that does not exist, in what follows "jetable".
func checkLine(line string) error {
	command, flagged := Commands(), false
	command.InitDefaultHelpCmd()
	command.InitDefaultCompletionCmd()
	for i, arg := range strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(line)) {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		command.InitDefaultHelpFlag()
		switch sub, _, _ := command.Find([]string{arg}); {
		case arg == "--":
			return nil
		case strings.HasPrefix(arg, "--"):
			if flagged = true; command.Flag(name) == nil {
				return fmt.Errorf("there is no flag %s", arg)
			}
		case strings.HasPrefix(arg, "-") && name != "":
			if flagged = true; command.Flags().ShorthandLookup(name[:1]) == nil && command.Root().PersistentFlags().ShorthandLookup(name[:1]) == nil {
				return fmt.Errorf("there is no flag %s", arg)
			}
		case sub != nil && sub != command && !flagged:
			command = sub
		case i == 0 && !word.MatchString(arg): // it stands for any command
			return nil
		case command.HasSubCommands() && !flagged && word.MatchString(arg):
			return fmt.Errorf("there is no command %s", arg)
		}
	}
	return nil
}

func TestDocsAndMessagesNameCommandsAndFlagsThatExist(t *testing.T) {
	for _, wrong := range []string{"rnu", "image lss", "undo --read-only", "run -Z -- true"} {
		if checkLine(wrong) == nil {
			t.Errorf("`jetable %s` passes", wrong)
		}
	}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*.md", "internal/*/*.go", "internal/*/*/*.go", "internal/*/*/*/*.go"} {
		paths, _ := filepath.Glob("../../" + pattern)
		if len(paths) == 0 {
			t.Errorf("there is no %s", pattern)
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			lines := quoted.FindAllStringSubmatch(string(text), -1)
			for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
				lines = append(lines, typed.FindAllStringSubmatch(block[1], -1)...)
			}
			for _, line := range lines {
				if err := checkLine(line[1]); err != nil {
					t.Errorf("%s: jetable %s: %v", path, line[1], err)
				}
			}
		}
	}
}
