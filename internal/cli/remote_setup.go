package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/remote/provision"
)

// remoteFlags are those of `remote setup` that are recorded, and hold until they are given again.
type remoteFlags struct {
	account, key, identity, sshConfig string
	sshOptions, allowed, open         []string
}

func newRemoteSetupCommand(a *app) *cobra.Command {
	var f remoteFlags
	var setup provision.Setup
	cmd := &cobra.Command{
		Use:   "setup NAME [USER@HOST]",
		Short: "Prepare a Debian or Ubuntu server, or bring it up to date",
		Long: `Prepare a Debian or Ubuntu server, over your own ssh. USER is root, or can use sudo.

It shows its plan and asks. Then it installs jetable, makes an account without
sudo that can reach only a few ports, and proves that the account is kept apart.
Run it again, with NAME alone, to upgrade the server or to mend it.`,
		Example: "  jetable remote setup vps admin@203.0.113.5 --dry-run\n  jetable remote setup vps admin@203.0.113.5 --harden\n  jetable remote setup vps",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 || strings.Contains(args[0], "@") {
				return errors.New("give a name and a server, as in `jetable remote setup vps admin@203.0.113.5`")
			}
			return nil
		},
		ValidArgsFunction: completeRemotes,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch given := cmd.Flags().Changed; {
			case !setup.Harden && (given("open") || given("rollback-after")):
				return errors.New("--open and --rollback-after are part of hardening; add --harden")
			case setup.RollbackAfter < 5*time.Second || setup.RollbackAfter > time.Hour:
				return errors.New("--rollback-after is out of range; give from 5s to 1h")
			}
			if setup.Remote, err = a.remoteToSetUp(args, f); err != nil {
				return err
			}
			setup.Dirs = a.dirs
			return setup.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	setup.User = a.adminFlags(cmd)
	flags.BoolVar(&setup.DryRun, "dry-run", false, "show the plan, and change nothing")
	flags.BoolVar(&setup.Harden, "harden", false, "add updates, key-only SSH, no root login and an inbound firewall")
	flags.StringSliceVar(&f.open, "open", nil, "leave this `port` open to other computers, such as 443 or 51820/udp")
	flags.DurationVar(&setup.RollbackAfter, "rollback-after", 2*time.Minute, "undo the hardening unless a new login works in this time")
	flags.StringVar(&f.account, "account", "", "the `name` of the account to make (default agent)")
	flags.StringVar(&f.key, "key", "", "the `file` of public keys that log in to the account (default USER's authorized_keys)")
	flags.StringSliceVar(&f.allowed, "allow-port", nil, "let the account connect to this TCP `port`, beside 22, 80 and 443")
	flags.StringVar(&setup.Binary, "binary", "", "the jetable to install, as a `file`, if the server cannot run this one")
	flags.StringSliceVar(&setup.Images, "send-image", nil, "copy this computer's image of this `name` to the server")
	flags.StringVarP(&f.identity, "identity", "i", "", "the key `file` that ssh is to use, as with ssh -i")
	flags.StringVarP(&f.sshConfig, "ssh-config", "F", "", "ssh's configuration `file`, as with ssh -F")
	flags.StringArrayVarP(&f.sshOptions, "ssh-option", "o", nil, "an `option` for ssh, such as ProxyJump=bastion")
	return cmd
}

// remoteToSetUp returns the remote as recorded, or a new one, with what the command line changes.
func (a *app) remoteToSetUp(args []string, f remoteFlags) (remote.Remote, error) {
	r, err := remote.Load(a.dirs, args[0])
	if errors.Is(err, remote.ErrNotFound) && len(args) == 2 {
		r.Account, r.Ports = "agent", provision.DefaultPorts()
	} else if err != nil {
		return r, err
	}
	if len(args) == 2 {
		to, err := remote.ParseDestination(args[1])
		if err != nil {
			return r, err
		}
		if r.Host != "" && !strings.EqualFold(r.Host, to.Host) {
			return r, fmt.Errorf("%s is already %s; choose another name, or run `jetable remote rm %[1]s` first, with --forget if the server has only moved", r.Name, r.Host)
		}
		if r.Host, r.Admin = to.Host, to.User; to.Port != "" {
			r.Options = withOption(r.Options, "-p", to.Port)
		}
	}
	return r, f.applyTo(&r)
}

func (f remoteFlags) applyTo(r *remote.Remote) (err error) {
	if r.Account = cmp.Or(f.account, r.Account); !regexp.MustCompile(`^[a-z][a-z0-9_-]{0,30}$`).MatchString(r.Account) {
		return fmt.Errorf("%.60q cannot name an account; use up to 31 small letters, digits, dashes and underscores", r.Account)
	}
	if f.key != "" {
		if r.Keys, err = provision.ReadKeys(f.key); err != nil {
			return err
		}
	}
	for _, file := range [][2]string{{"-i", f.identity}, {"-F", f.sshConfig}} {
		if file[1] != "" { // later commands run in other folders
			path, err := filepath.Abs(file[1])
			if err != nil {
				return err
			}
			r.Options = withOption(r.Options, file[0], path)
		}
	}
	if f.sshOptions != nil {
		r.Options = withOption(r.Options, "-o", f.sshOptions...)
	}
	if f.allowed != nil {
		r.Ports = provision.DefaultPorts()
	}
	for _, text := range f.allowed {
		port, err := provision.ParsePort(text)
		if err != nil {
			return err
		} else if port.UDP {
			return errors.New("--allow-port takes only TCP ports")
		}
		r.Ports = slices.Compact(slices.Sorted(slices.Values(append(r.Ports, port.Number))))
	}
	if f.open != nil {
		r.Inbound = nil
	}
	for _, text := range f.open {
		port, err := provision.ParsePort(text)
		if err != nil {
			return err
		}
		r.Inbound = append(r.Inbound, port.String())
	}
	return nil
}

// withOption returns ssh's options, which are pairs, with these values for flag in place of any before.
func withOption(options []string, flag string, values ...string) (changed []string) {
	for pair := range slices.Chunk(options, 2) {
		if pair[0] != flag {
			changed = append(changed, pair...)
		}
	}
	for _, value := range values {
		changed = append(changed, flag, value)
	}
	return changed
}
