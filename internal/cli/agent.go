package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
)

func init() {
	for _, name := range agent.BuiltinNames() {
		register(func(a *app) *cobra.Command { return newAgentCommand(a, name) })
	}
}

func newAgentCommand(a *app, name string) *cobra.Command {
	command := &cobra.Command{Use: name + " [flags] [-- agent arguments]", Short: "Run the agent " + name + " in a new sandbox"}
	flags := bindAgent(command)
	_ = command.Flags().MarkHidden("agent")
	command.RunE = func(cmd *cobra.Command, args []string) error { return a.runAgent(cmd, flags, name, args) }
	return command
}

// agentFlags are a sandbox's, and those that every agent has a word for.
type agentFlags struct {
	*settings.Flags
	wish agent.Wish
}

// anySession is the value of --resume when it has none.
const anySession = "choose"

func bindAgent(command *cobra.Command) *agentFlags {
	f, set := &agentFlags{}, command.Flags()
	set.BoolVarP(&f.wish.Continue, "continue", "c", false, "go on with this folder's last conversation")
	set.StringVarP(&f.wish.Session, "resume", "r", "", "go on with the conversation of this `ID`, or with one that you choose")
	set.Lookup("resume").NoOptDefVal = anySession
	set.BoolVar(&f.wish.Print, "print", false, "answer the prompt that follows, or standard input, and exit")
	command.MarkFlagsMutuallyExclusive("continue", "resume")
	f.Flags = settings.Bind(set)
	command.SetFlagErrorFunc(explainFlag)
	return f
}

// explainFlag knows that to Claude Code and Gemini CLI, -p is a prompt.
func explainFlag(cmd *cobra.Command, err error) error {
	if cmd.Flags().Lookup("print") == nil {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	}
	const ours = "-p publishes a port; for a prompt, type: %s --print %s"
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && bad.GetFlag().Name == "publish" && strings.Trim(bad.GetValue(), "0123456789.:,") != "" {
		return fmt.Errorf(ours, cmd.CommandPath(), printable.Word(bad.GetValue()))
	} else if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok && bare.GetFlag().Name == "publish" {
		return fmt.Errorf(ours, cmd.CommandPath(), "'some text'")
	} else if bad != nil || bare != nil {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	}
	return fmt.Errorf("%w; see `%s --help`; the agent's own arguments go after --, as in `%[2]s -- --help`", err, cmd.CommandPath())
}

// takesText reports whether the words before -- are a prompt or a conversation's ID, and no command.
func (f *agentFlags) takesText() bool { return f.wish.Continue || f.wish.Print || f.wish.Session != "" }

// arguments returns the agent's own for the flags, and then args. The first `before` of those came before --.
func (f *agentFlags) arguments(d *agent.Definition, args []string, before int) ([]string, error) {
	w := f.wish
	if w.Resume = w.Session != ""; w.Session == anySession {
		if w.Session = ""; before > 0 && (!w.Print || before > 1 || !strings.Contains(args[0], " ")) {
			w.Session, args = args[0], args[1:]
		}
	}
	return d.Arguments(w, args)
}

// runAgent runs the named agent, or the configured one, on this terminal.
func (a *app) runAgent(cmd *cobra.Command, flags *agentFlags, name string, args []string) error {
	if name != "" && cmd.Flags().Changed("agent") {
		return fmt.Errorf("the command names %s, so leave out --agent; the agent's own --agent goes after --", name)
	} else if name != "" {
		_ = cmd.Flags().Set("agent", name)
	}
	chosen, err := a.settings(flags.Flags)
	if err != nil {
		return err
	}
	d, err := definitionOf(chosen)
	if err != nil {
		return err
	} else if d.SignsIn(args) {
		return a.signIn(cmd.Context(), flags.Flags, d, args)
	}
	before := len(args)
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		before -= cmd.Flags().NArg() - dash
	}
	if args, err = flags.arguments(d, args, before); err != nil {
		return err
	}
	return a.launch(cmd.Context(), sandbox.Request{Settings: chosen, Args: args, WithAgent: true, AgentRuns: true})
}

func definitionOf(s settings.Settings) (*agent.Definition, error) {
	agents, err := agent.Load(s.User)
	if err != nil {
		return nil, err
	}
	return agents.Get(s.Agent)
}

// sayHowToResume is the last line of a run in which an agent was given a prompt.
func (a *app) sayHowToResume(id string) {
	r, err := receipt.Find(a.dirs.Receipts(), id)
	if err != nil || r.Agent == "" {
		return
	}
	turns, _ := r.Turns()
	agents, _ := userAgents()
	if d := agents[r.Agent]; d == nil || len(d.Habits.Continue) == 0 || !slices.ContainsFunc(turns, func(t receipt.Turn) bool { return t.Prompt != "" }) {
		return
	}
	command := []string{"jetable", r.Agent, "--continue"}
	if usual, _ := settings.Load(a.dirs, r.Project, nil); usual.Agent == r.Agent {
		command = slices.Delete(command, 1, 2)
	}
	if r.Source != "" { // whose conversation is its own
		a.say("`jetable --from " + r.ID + "` goes on from there")
		return
	}
	if r.Subfolder != "" {
		command = append(command, "--repo")
	}
	if r.Review && r.On == "" {
		command = append(command, "--review")
	}
	if r.On != "" {
		command = append(command, "--on", r.On)
	}
	a.say("`" + strings.Join(command, " ") + "` resumes the conversation")
}

// userAgents returns every agent, before any command has begun.
func userAgents() (agent.Catalogue, error) {
	d, err := dirs.Find()
	if err != nil {
		return nil, err
	}
	chosen, err := settings.LoadUser(d)
	if err != nil {
		return nil, err
	}
	return agent.Load(chosen.User)
}
