package launch

import (
	"errors"
	"os"

	"github.com/jetable/jetable/internal/agent/gitsetup"
	"github.com/jetable/jetable/internal/gateway/sshagent"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// identify grants the keys of the user's ssh-agent that were asked for, and
// returns the files that have the guest's git work as the user's does.
func (r *Request) identify(spec *supervisor.Spec) ([]wire.File, error) {
	if r.Settings.Project == "" {
		return nil, nil
	}
	git, grant, err := r.user(spec.Folders)
	if err != nil || grant == nil {
		return git.GuestFiles(""), err
	}
	spec.SSH = grant
	return append(git.GuestFiles(sshagent.GitConfig), sshagent.GuestConfig()), nil
}

// user returns the user's git set-up and keys. The grant is nil if there are none.
func (r *Request) user(folders []share.Folder) (gitsetup.Setup, *sshagent.Grant, error) {
	if f := r.Forwarded; f != nil {
		return f.Git, f.SSH, nil
	}
	git := r.readGit(folders)
	if r.Settings.DeployKey && r.Settings.On == "" {
		return git, nil, errors.New("a deploy key is kept on a server; give --on, or leave out --deploy-key and use --ssh-agent")
	}
	if !r.Settings.SSHAgent {
		return git, nil, nil
	}
	grant, err := sshagent.Choose(r.Settings.SSHKeys, os.Getenv)
	return git, &grant, err
}

// readGit adds to Notices what git will miss in a sandbox that has these folders.
func (r *Request) readGit(folders []share.Folder) gitsetup.Setup {
	host := gitsetup.Host{Project: folders[0].Host, SSH: r.Settings.SSHAgent, LookupEnv: os.LookupEnv}
	for _, f := range folders {
		host.Shared = append(host.Shared, f.Host)
	}
	git, notices := gitsetup.Read(host)
	for _, f := range folders {
		if !f.GitDir && !f.Plain {
			notices = append(notices, host.Missing(f.Host)...)
		}
	}
	for _, notice := range notices {
		r.notice(printable.Line(notice))
	}
	return git
}
