package launch

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/secret"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/share"
)

// AddAgent adds what the agent that the settings name needs: its program, its
// hosts, its keys, the user's files, and the folders that outlive the sandbox.
func (r *Request) AddAgent() (sandbox.Agent, error) {
	agents, err := agent.Load(r.Settings.User)
	if err != nil {
		return sandbox.Agent{}, err
	}
	d, err := agents.Get(r.Settings.Agent)
	if err != nil {
		return sandbox.Agent{}, err
	}
	if r.Settings.Isolation.Has(settings.HostFiles) {
		if err := r.findOnHost(d); err != nil {
			return sandbox.Agent{}, err
		}
	}
	placeholder, err := r.addKeys(d)
	if err != nil {
		return sandbox.Agent{}, err
	}
	wanted := agent.Request{Settings: r.Settings, Dirs: r.Dirs, Placeholder: placeholder, Getenv: os.Getenv}
	if f := r.Forwarded; f != nil {
		wanted.Copied, wanted.Settings.Project = &f.AgentFiles, r.UsersProject()
		wanted.Settings.Review = true // as it is for the agent, whose changes wait for apply
	}
	for _, s := range r.Secrets {
		wanted.Secrets = append(wanted.Secrets, s.Value)
	}
	plan, err := d.Plan(wanted)
	if err != nil {
		return sandbox.Agent{}, err
	}

	if r.Agent = d.Name; d.MarksTurns() {
		r.AgentCommand = d.Command
	}
	r.Hosts, r.Env, r.Files = append(r.Hosts, d.Hosts...), append(r.Env, plan.Env...), append(r.Files, plan.Files...)
	if script := d.InstallScript(); script != "" {
		r.Installs = append(r.Installs, Install{Title: "installing " + d.Title, Script: script})
	}
	for _, f := range plan.Folders {
		r.Folders = append(r.Folders, share.Folder{Host: f.Host, Guest: f.Guest, Plain: true, Uncached: f.Uncached})
		if f.Exclusive {
			r.Exclusive = append(r.Exclusive, f.Host)
		}
	}
	variables := r.Settings.Environment()
	for _, s := range r.Secrets {
		variables = append(variables, s.Name)
	}
	return sandbox.Agent{Definition: d, Plan: plan, Ready: d.Ready(r.Dirs, variables)}, nil
}

// addKeys brokers the user's secrets, and those of the agent's keys that they
// have. It returns the placeholder of the first key.
func (r *Request) addKeys(d *agent.Definition) (placeholder string, err error) {
	// A key that the user has bound to a host goes there, and not to the maker's too.
	if r.Secrets, err = r.secrets(); err != nil {
		return "", err
	}
	for _, key := range d.Keys {
		name := cmp.Or(key.As, key.Variable)
		i := slices.IndexFunc(r.Secrets, func(s gateway.Secret) bool { return s.Name == name })
		if i < 0 && !r.setsVariable(name) && reaches(r.Settings, d.Name, key.Host) {
			value, err := secret.Open(r.Dirs.Config).Lookup(key.Variable, os.Getenv)
			if errors.Is(err, secret.ErrNotFound) {
				continue
			} else if err != nil {
				return "", err
			}
			i = len(r.Secrets)
			r.Secrets = append(r.Secrets, gateway.Secret{Name: name, From: key.Variable, Hosts: []string{key.Host}, Placeholder: gateway.Placeholder(value), Value: value})
		}
		if i >= 0 {
			placeholder = cmp.Or(placeholder, r.Secrets[i].Placeholder)
		}
	}
	return placeholder, nil
}

// reaches keeps a key, which opens its host, out of an offline sandbox that does not name that host.
func reaches(s settings.Settings, agent, host string) bool {
	return !s.Offline || slices.ContainsFunc(s.Allow, func(rule string) bool {
		return strings.EqualFold(rule, "@"+agent) || strings.EqualFold(strings.TrimSuffix(rule, ":443"), host)
	})
}

// setsVariable reports whether the user gives the guest this variable in plain.
func (r *Request) setsVariable(name string) bool {
	return slices.ContainsFunc(r.Settings.Environment(), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
}
