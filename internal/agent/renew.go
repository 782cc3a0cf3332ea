package agent

import (
	"cmp"
	"os"
	"strings"

	"github.com/jetable/jetable/internal/gateway/bridge"
	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/share"
)

// A sandbox that stops keeps no value of a secret, and no definition of a bridge. They are found again here.

// secretName is the From of a secret that is in no variable.
func (d *Definition) secretName(what string) string { return "agent:" + d.Name + ":" + what }

// An Earlier is a sandbox that is to start again.
type Earlier struct {
	Dirs dirs.Dirs
	// Folders has the project first.
	Folders []share.Folder
	Getenv  func(string) string
}

// Agent returns the user's agent of that name.
func (e Earlier) Agent(name string) (*Definition, error) {
	user, err := settings.LoadUser(e.Dirs)
	if err != nil {
		return nil, err
	}
	agents, err := Load(user.User)
	if err != nil {
		return nil, err
	}
	return agents.Get(name)
}

func (e Earlier) gather(d *Definition, bridges []string) (Setup, error) {
	r := Request{Settings: settings.Settings{MCP: bridges}, Dirs: e.Dirs, Getenv: e.Getenv, Environ: os.Environ}
	for _, folder := range e.Folders {
		r.Settings.Project, r.Shared = cmp.Or(r.Settings.Project, folder.Host), append(r.Shared, folder.Host)
	}
	return d.Gather(r)
}

// Secret returns the value of the secret with this From. It is empty for a token that has left the agent's settings.
func (e Earlier) Secret(from string) (string, error) {
	rest, isAgents := strings.CutPrefix(from, "agent:")
	if !isAgents || e.Getenv(from) != "" {
		return secret.Open(e.Dirs.Config).Lookup(from, e.Getenv)
	}
	name, _, _ := strings.Cut(rest, ":")
	d, err := e.Agent(name)
	if err != nil {
		return "", err
	}
	for _, key := range d.Keys {
		if value, known := d.SignedKey(e.Dirs, key); known == from {
			return value, nil
		}
	}
	setup, err := e.gather(d, nil)
	for _, s := range setup.Secrets {
		if s.From == from {
			return s.Value, nil
		}
	}
	return "", err
}

// Bridges returns today's definitions of the servers.
func (e Earlier) Bridges(d *Definition, named []bridge.Server) ([]bridge.Server, error) {
	var names []string
	for _, server := range named {
		names = append(names, server.Name)
	}
	if names == nil {
		return nil, nil
	}
	setup, err := e.gather(d, names)
	return setup.Bridges, err
}
