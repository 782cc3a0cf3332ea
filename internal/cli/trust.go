package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/settings"
)

func init() { register(newTrustCommand) }

func newTrustCommand(a *app) *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [FILE]",
		Short: "Let this project's jetable.toml, as it is now, widen its sandboxes",
		Long: `A project's jetable.toml, or a job's instructions, may tighten a sandbox freely.
Whatever widens it (hosts, folders, secrets, ports, limits), and a devcontainer.json,
takes effect only once you have trusted that exact content. Any later edit needs trust again.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := filepath.Abs(append(args, ".")[0])
			if err != nil {
				return err
			}
			paths := []string{path}
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				paths = settings.ProjectFiles(path)
			}
			for _, path := range paths {
				if revoke {
					err = errors.Join(err, a.revoke(path))
				} else {
					err = errors.Join(err, a.trust(path))
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw trust")
	return cmd
}

func (a *app) trustPolicy(path string) error {
	project, err := realFolder(".")
	if err != nil {
		return err
	}
	widenings, err := settings.PolicyWidenings(a.dirs, project, path)
	for _, w := range widenings {
		if err == nil && w.File.Path == path {
			a.say(w.Summary() + "\nTrusted, until the file changes.")
			return w.File.Trust(a.dirs)
		}
	}
	if err == nil {
		a.say(path + " needs no trust here")
	}
	return err
}

func (a *app) trust(path string) error {
	if w, err := settings.ForeignAsks(path); err != nil {
		return err
	} else if w != nil && len(w.Asks) == 0 {
		a.say(path + " widens nothing here")
		return nil
	} else if w != nil {
		a.say(w.Summary() + "\nTrusted, until the file changes.")
		return w.File.Trust(a.dirs)
	}
	if settings.IsPolicy(path) {
		return a.trustPolicy(path)
	}
	var more []*settings.File
	if !strings.EqualFold(filepath.Base(path), settings.ProjectFile) {
		instructions, err := job.Read(path)
		if err != nil {
			return err
		}
		more = append(more, instructions.Settings)
	}
	widenings, err := settings.Widenings(a.dirs, filepath.Dir(path), more...)
	if err != nil {
		return err
	}
	for _, w := range widenings {
		if strings.EqualFold(w.File.Path, path) {
			a.say(w.Summary() + "\nTrusted, until the file changes.")
			return w.File.Trust(a.dirs)
		}
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("there is no %s to trust; for a job, name its file: jetable trust FILE", path)
	}
	a.say(path + " widens nothing here")
	if len(more) > 0 { // it may run in another folder, whose settings are tighter
		return more[0].Trust(a.dirs)
	}
	return nil
}

func (a *app) revoke(path string) error {
	had, err := settings.Revoke(a.dirs, path)
	if had {
		a.say(path + " is no longer trusted")
	} else if err == nil {
		a.say(path + " was not trusted")
	}
	return err
}

// settings loads the settings for the current folder, for anything but a job.
func (a *app) settings(flags *settings.Flags) (settings.Settings, error) {
	project, err := realFolder(".")
	if err != nil {
		return settings.Settings{}, err
	}
	s, err := a.settingsOf(project, flags)
	s.Fresh, s.Stay = false, false
	return s, err
}

// realFolder returns a folder's absolute path, with no link in it.
func realFolder(path string) (string, error) {
	resolved, err := hostpath.Real(path)
	if err != nil || !hostpath.IsFolder(resolved) {
		return "", fmt.Errorf("%s is not a folder; give one that exists", cmp.Or(path, "."))
	}
	return resolved, nil
}

// settingsOf loads a project's settings, and offers to trust a file that needs
// it. --yes is no answer here: trust is for content that someone has seen.
func (a *app) settingsOf(project string, flags *settings.Flags, more ...*settings.File) (settings.Settings, error) {
	if err := a.adoptSource(project, flags); err != nil {
		return settings.Settings{}, err
	}
	for {
		s, err := settings.Load(a.dirs, project, flags, more...)
		untrusted, ok := errors.AsType[*settings.Untrusted](err)
		for _, note := range s.Notes {
			a.say(note)
		}
		if !ok || !canAsk() {
			return s, err
		}
		if !a.ask(untrusted.Summary() + "\nTrust this content?") {
			return s, errors.New("not trusted, so nothing was started; remove those settings, or run `jetable trust`")
		}
		if err := untrusted.File.Trust(a.dirs); err != nil {
			return s, err
		}
	}
}
