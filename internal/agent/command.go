package agent

import (
	"fmt"
	"slices"
	"strings"
)

// Command returns the agent's command line, ending in the user's arguments.
func (p *Plan) Command(args ...string) []string {
	d := p.definition
	command := slices.Clone(d.Command)
	for _, flag := range d.Flags {
		name, _, _ := strings.Cut(flag, "=")
		given := slices.ContainsFunc(args, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
		if !given && !p.vars.lacks(flag) && (len(args) == 0 || !slices.Contains(d.Subcommands, args[0])) {
			command = append(command, p.vars.fill(flag))
		}
	}
	return append(command, args...)
}

// Turn returns the command line for one headless turn. It continues the session
// if that is not empty and the agent can, and says whether it does.
func (p *Plan) Turn(session string) (args []string, resumes bool) {
	d := p.definition
	if len(d.Resume) == 0 || session == "" {
		args = slices.Clone(d.Headless)
		if at := slices.Index(append(args, "-"), "-"); p.Continues { // "-" stands for the prompt
			args = slices.Insert(args, at, d.Habits.Continue...)
		}
		return p.Command(args...), false
	}
	return p.Command(vars{"session": session}.fillAll(d.Resume)...), true
}

// Habits are an agent's own arguments for the flags that jetable takes for every agent.
type Habits struct {
	Continue []string `toml:"continue"`
	// Resume has a {session}, and Choose stands for it when the user names none.
	Resume []string `toml:"resume"`
	Choose []string `toml:"choose"`
	// Print comes before the others, and Prompt before the user's text.
	Print  []string `toml:"print"`
	Prompt []string `toml:"prompt"`
}

// Prints reports whether a command line has the agent answer once, and exit.
func (d *Definition) Prints(args []string) bool {
	return len(d.Habits.Print) > 0 && slices.Contains(args, d.Habits.Print[0]) || slices.Contains(args, "-p")
}

// Continuing returns the user's arguments with those that go on with the latest conversation, unless they choose one.
func (d *Definition) Continuing(args []string) []string {
	h := d.Habits
	for _, own := range [][]string{h.Continue, h.Resume, d.Subcommands} {
		for i, word := range own {
			name, _, _ := strings.Cut(word, "=")
			at := slices.IndexFunc(args, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
			if at == 0 || at > 0 && i == 0 && !slices.Contains(d.Subcommands, word) {
				return args
			}
		}
	}
	at := 0
	if len(args) >= len(h.Print) && slices.Equal(args[:len(h.Print)], h.Print) {
		at = len(h.Print)
	}
	return slices.Insert(slices.Clone(args), at, h.Continue...)
}

// A Wish is what the user has asked for with those flags.
type Wish struct {
	Continue, Resume, Print bool
	Session                 string
}

// Arguments spells a wish for the agent. args are the user's own, and go last.
func (d *Definition) Arguments(w Wish, args []string) (all []string, err error) {
	h := d.Habits
	for _, part := range []struct {
		flag   string
		wanted bool
		args   []string
	}{
		{"print", w.Print, h.Print},
		{"continue", w.Continue, h.Continue},
		{"resume", w.Resume && w.Session != "", vars{"session": w.Session}.fillAll(h.Resume)},
		{"resume", w.Resume && w.Session == "", h.Choose},
	} {
		if part.wanted && len(part.args) == 0 {
			return nil, fmt.Errorf("jetable does not know %s's word for --%s; give its own arguments after --, or add `habits` under [agents.%s]", d.Title, part.flag, d.Name)
		} else if part.wanted {
			all = append(all, part.args...)
		}
	}
	if w.Print && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		all = append(all, h.Prompt...)
	}
	return append(all, args...), nil
}
