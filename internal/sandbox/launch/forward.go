package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/share"
)

// Forward gathers what a server needs of this computer, and asks the questions that Begin would.
func (r *Request) Forward() (f sandbox.Forwarded, err error) {
	if r.WithAgent {
		d, err := r.definition()
		if err != nil {
			return f, err
		}
		_, setup, err := r.gather(d)
		if err != nil {
			return f, err
		}
		f.AgentFiles, f.AgentEnv, r.Notices = setup.Files, setup.Env, append(r.Notices, setup.Warnings()...)
	}
	if f.Folders, err = r.folders(); err != nil {
		return f, err
	}
	if f.Git, f.SSH, err = r.user(f.Folders); err != nil {
		return f, err
	}
	if container := r.Settings.DevContainer; container != nil {
		f.Variables = map[string]string{}
		container.Environment(nil, func(name string) string {
			f.Variables[name] = os.Getenv(name)
			return f.Variables[name]
		})
	}
	f.Secrets, err = r.secrets()
	f.Locale, f.Allow = r.locale(), r.Settings.Allow
	return f, err
}

// copies returns the folders as the server shares them. A copy needs no review: all of it waits for the user.
func copies(forwarded *sandbox.Forwarded) []share.Folder {
	folders := slices.Clone(forwarded.Folders)
	for i := range folders {
		f := &folders[i]
		for _, globs := range []*[]string{&f.Hide, &f.Show, &f.Hold, &f.GuestOnly} {
			*globs = slices.Clone(*globs)
			for j, glob := range *globs { // one may start with the folder's own path
				if rest, ok := strings.CutPrefix(glob, f.Host+"/"); ok {
					(*globs)[j] = "/" + rest
				}
			}
		}
		f.Host, f.Review = filepath.Join(forwarded.Root, f.Host), false
	}
	return folders
}

// ProjectAlone returns the request for a recipe that runs in the project, and gets no other folder and no secret.
func (r Request) ProjectAlone(readOnly bool) Request {
	alone := Request{Request: sandbox.Request{Settings: r.Settings, Confirm: r.Confirm}, Dirs: r.Dirs}
	s := &alone.Settings
	s.ReadOnly, s.Shares, s.Secrets = s.ReadOnly || readOnly, nil, nil
	if f := r.Forwarded; f != nil {
		project := f.Folders[0]
		project.ReadOnly = project.ReadOnly || s.ReadOnly
		alone.Forwarded = &sandbox.Forwarded{Root: f.Root, Folders: []share.Folder{project}}
	}
	return alone
}

// UsersProject is the project's path on the user's computer, which is the same for each copy.
func (r Request) UsersProject() string {
	if r.Forwarded != nil {
		return r.Forwarded.Folders[0].Host
	}
	return r.Settings.Project
}

// UsersVariable is the value of a variable on the user's computer.
func (r Request) UsersVariable(name string) string {
	if r.Forwarded != nil {
		return r.Forwarded.Variables[name]
	}
	return os.Getenv(name)
}
