package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/sshd"
)

func init() { register(newSSHCommand) }

func newSSHCommand(a *app) *cobra.Command {
	var config, proxy bool
	command := &cobra.Command{
		Use:   "ssh [NAME] [ssh arguments] [COMMAND]",
		Short: "Reach a sandbox with ssh, or let editors and rsync do so",
		Long: `Reach a sandbox with ssh. It needs no key, port or server.
With the lines that --config prints, any program can reach it as NAME` + sshd.Suffix + `.`,
		Example: "  jetable ssh dev -L 5432:localhost:5432\n  jetable ssh --config >> ~/.ssh/config\n  rsync -a data/ dev.jetable:data/",
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := sshOptions()
			switch {
			case err != nil:
				return err
			case config:
				fmt.Printf("\nHost *%s\n  %s\n", sshd.Suffix, strings.Join(options, "\n  "))
				return nil
			case len(args) == 0 || cmd.ArgsLenAtDash() == 0 && !proxy:
				name, err := a.nameHere(cmd)
				if err != nil {
					return fmt.Errorf("%w; use `jetable ssh NAME`", err)
				}
				args = append([]string{name}, args...)
			}
			s, err := a.awake(cmd, strings.TrimSuffix(strings.ToLower(args[0]), sshd.Suffix))
			if err != nil {
				return err
			}
			if info, err := s.Inspect(cmd.Context()); err != nil || info.State != sandbox.Running {
				return cmp.Or(err, sandbox.NotRunning(s.Record()))
			}
			if proxy {
				signal.Ignore(syscall.SIGHUP) // ssh sends it as it leaves, and the commands are yet to be told
				return sshd.Serve(cmd.Context(), sshd.Stdio{}, s)
			}
			return becomeSSH(s, options, args[1:])
		},
	}
	command.Flags().SetInterspersed(false)
	command.Flags().BoolVar(&config, "config", false, "print the lines for ~/.ssh/config")
	command.Flags().BoolVar(&proxy, "proxy", false, "speak SSH on standard input and output")
	_ = command.Flags().MarkHidden("proxy")
	return a.namesSandbox(command, 0, math.MaxInt)
}

// sshOptions make ssh start this jetable, with these folders, also from an editor that has another environment.
func sshOptions() ([]string, error) {
	self, err := os.Executable()
	proxy := []string{"env"}
	for _, name := range []string{"JETABLE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"} {
		if value := os.Getenv(name); value != "" {
			proxy = append(proxy, name+"="+value)
		}
	}
	return sshd.Options(append(proxy, self, "ssh", "--proxy")), err
}

func becomeSSH(s sandbox.Sandbox, options, more []string) error {
	program, err := exec.LookPath("ssh")
	if err != nil {
		return errors.New("ssh is not installed; install OpenSSH's client, or use `jetable exec`")
	}
	args := []string{"ssh"}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return syscall.Exec(program, append(append(args, s.Record().Name+sshd.Suffix), more...), os.Environ())
}
