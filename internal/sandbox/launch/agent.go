package launch

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/rule"
	"github.com/jetable/jetable/internal/share"
)

// AddAgent adds what the agent that the settings name needs: its program, its
// hosts, its keys, the user's files, and the folders that outlive the sandbox.
func (r *Request) AddAgent() (sandbox.Agent, error) {
	d, err := r.definition()
	if err != nil {
		return sandbox.Agent{}, err
	}
	if r.Settings.Isolation.Has(settings.HostFiles) {
		if err := r.findOnHost(d); err != nil {
			return sandbox.Agent{}, err
		}
	}
	wanted, setup, err := r.gather(d)
	if err != nil {
		return sandbox.Agent{}, err
	}
	plan, err := d.Plan(wanted, setup)
	if err != nil {
		return sandbox.Agent{}, err
	}

	if r.Agent = d.Name; d.MarksTurns() {
		r.AgentCommand = d.Command
	}
	r.Hosts, r.Env, r.Files = append(r.Hosts, d.Hosts...), append(r.Env, plan.Env...), append(r.Files, plan.Files...)
	r.login, r.bridges, r.manuals, r.quiet = d.SharedLogin(r.Dirs), setup.Bridges, d.Readable(), supervisor.Quiet{Always: d.Quiet, AtStart: d.QuietAtStart}
	r.ownValues = slices.Collect(maps.Values(d.Env))
	for _, pair := range setup.Env {
		r.ownValues = append(r.ownValues, pair[strings.Index(pair, "=")+1:])
	}
	for _, host := range d.Hosts { // a login that is renewed unseen could not be told from a stranger's
		if name, err := rule.Name(host); err == nil && !r.SignIn && len(d.Keys) > 0 && (d.Login == "" || len(d.Refresh) > 0) {
			r.modelHosts = append(r.modelHosts, name)
		}
	}
	if script := d.InstallScript(); script != "" {
		r.Installs = append(r.Installs, Install{Title: "installing " + d.Title, Script: script})
	}
	for _, f := range plan.Folders {
		r.Folders = append(r.Folders, share.Folder{Host: f.Host, Guest: f.Guest, Plain: true, Uncached: f.Login})
		if f.Exclusive {
			r.Exclusive = append(r.Exclusive, f.Host)
		}
	}
	variables := r.Settings.Environment()
	for _, s := range r.Secrets {
		variables = append(variables, s.Name)
	}
	return sandbox.Agent{Definition: d, Plan: plan, Ready: r.SignIn || d.Ready(r.Dirs, variables)}, nil
}

func (r *Request) definition() (*agent.Definition, error) {
	agents, err := agent.Load(r.Settings.User)
	if err != nil {
		return nil, err
	}
	return agents.Get(r.Settings.Agent)
}

// gather finds the agent's keys, deny rules and set-up, or on a server takes those that were sent.
// A sandbox that is to sign in gets none, so that nothing but the agent's own program runs in it.
func (r *Request) gather(d *agent.Definition) (wanted agent.Request, setup agent.Setup, err error) {
	wanted = agent.Request{
		Settings: r.Settings, Dirs: r.Dirs, Shared: r.SharedPaths(), Placeholders: map[string]string{},
		Getenv: os.Getenv, Environ: os.Environ, SignIn: r.SignIn,
	}
	if r.SignIn {
		return wanted, setup, nil
	}
	if err = r.addKeys(d, &wanted); err != nil {
		return wanted, setup, err
	}
	if f := r.Forwarded; f != nil {
		wanted.Settings.Project, wanted.Settings.Review = r.UsersProject(), true // as it is for the agent, whose changes wait for apply
		return wanted, agent.Setup{Files: f.AgentFiles, Env: f.AgentEnv}, nil
	}
	for _, s := range r.Secrets {
		wanted.Secrets, wanted.Placeholders[s.Name] = append(wanted.Secrets, s.Value), s.Placeholder
	}
	wanted.Settings = r.Settings
	denials, denyErr := d.Deny(&wanted)
	setup, err = d.Gather(wanted)
	setup.Report, setup.Env = append(setup.Report, denials...), append(setup.Env, r.bases...)
	r.Settings, r.Secrets = wanted.Settings, append(r.Secrets, setup.Secrets...)
	return wanted, setup, errors.Join(denyErr, err)
}

// Survey reports on each part of the user's set-up for the agent, and starts nothing.
func (r *Request) Survey() ([]agent.Item, error) {
	d, err := r.definition()
	if err != nil {
		return nil, err
	}
	wanted, setup, err := r.gather(d)
	var keys []agent.Item
	for _, s := range r.Secrets {
		if s.Field == "" {
			keys = append(keys, agent.Item{What: s.Name, Why: "as a placeholder, brokered for " + s.Hosts[0], Came: true})
		}
	}
	if d.SharedLogin(r.Dirs).Exists() {
		keys = append(keys, agent.Item{What: "the login", Why: "from `jetable login`", Came: true})
	}
	return slices.Concat(keys, setup.Report, d.Others(wanted, setup)), err
}
