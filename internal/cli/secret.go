package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/host/printable"
)

func init() { register(newSecretCommand) }

func newSecretCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Keep keys that sandboxes use without seeing them",
		Long: `Keep keys that sandboxes use without seeing them.

A stored secret is used by --secret NAME@HOST, and by an agent whose API key
has that name. A variable of the same name comes first.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newSecretSetCommand(a), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the stored secrets, without their values",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.listSecrets() },
	}, &cobra.Command{
		Use:     "rm NAME...",
		Aliases: []string{"remove"},
		Short:   "Remove stored secrets",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) (err error) {
			for _, name := range names {
				err = errors.Join(err, secret.Open(a.dirs.Config).Remove(name))
			}
			return err
		},
	})
	return cmd
}

func newSecretSetCommand(a *app) *cobra.Command {
	var command, variable string
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a secret, from the terminal or standard input",
		Example: `  jetable secret set ANTHROPIC_API_KEY
  jetable secret set GITHUB_TOKEN --command 'gh auth token'
  jetable secret set OPENAI_API_KEY --env WORK_OPENAI_KEY`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the secret, as in `jetable secret set GITHUB_TOKEN`")
			}
			if len(args) > 1 || strings.Contains(args[0], "=") {
				return errors.New("a value on the command line shows in process lists and history; give only the name, then type the value or pipe it in")
			}
			return secret.CheckName(args[0])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			name, store := args[0], secret.Open(a.dirs.Config)
			if cmd.Flags().Changed("command") {
				return store.Link(secret.Entry{Name: name, Source: secret.FromCommand, From: command})
			} else if cmd.Flags().Changed("env") {
				return store.Link(secret.Entry{Name: name, Source: secret.FromEnv, From: variable})
			}
			value, err := readSecret(name)
			if err != nil {
				return fmt.Errorf("cannot read the value: %w", err)
			}
			source, err := store.Set(name, value)
			if err != nil {
				return err
			}
			if source == secret.InKeychain {
				a.say("stored " + name + " in the keychain")
			} else {
				a.say("stored " + name + " in " + store.Path() + ", which only you can read; there is no keychain here")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&command, "command", "", "store no value, but run this shell `command` for it at each start")
	cmd.Flags().StringVar(&variable, "env", "", "store no value, but read this `variable` at each start")
	cmd.MarkFlagsMutuallyExclusive("command", "env")
	return cmd
}

// readSecret asks for a value without showing it, or reads all of standard input.
func readSecret(name string) (string, error) {
	if !isTerminal(os.Stdin) {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, 2*secret.MaxValue))
		return string(data), err
	}
	return askUnseen("Value of " + name)
}

// askUnseen asks on the terminal, and does not show what is typed.
func askUnseen(prompt string) (string, error) {
	// In raw mode Ctrl-C is a key, so the terminal is always restored.
	state, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), state) }()
	value, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword(prompt + " (not shown): ")
	if errors.Is(err, io.EOF) {
		fmt.Fprint(os.Stderr, "\r\n")
		err = errors.New("cancelled")
	}
	return value, err
}

func (a *app) listSecrets() error {
	entries, err := secret.Open(a.dirs.Config).List()
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		a.say("no secret is stored; `jetable secret set NAME` stores one")
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSOURCE")
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%s\n", printable.Line(e.Name), printable.Line(strings.TrimSuffix(string(e.Source)+": "+e.From, ": ")))
	}
	return table.Flush()
}
