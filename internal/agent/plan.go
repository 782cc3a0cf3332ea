package agent

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// browser stands for one in the guest. It has the user's terminal offer the link.
const browser = "/usr/local/bin/xdg-open"

// A Request is what a Setup and a Plan are made from.
type Request struct {
	Settings settings.Settings
	Dirs     dirs.Dirs
	// Shared are the folders of the host that the guest has. No file in them brings in another.
	Shared []string
	// Placeholder stands for the agent's API key in the guest. It is empty when there is no key.
	Placeholder string
	// Placeholders are those of all the secrets, by their variables.
	Placeholders map[string]string
	// Secrets are the real values, which are kept out of whatever is copied.
	Secrets []string
	Getenv  func(string) string
	Environ func() []string
	// SignIn is set for a sandbox whose sign-in all projects are to share.
	SignIn bool
}

// A Plan is what a sandbox needs in order to run one agent.
type Plan struct {
	Env     []string
	Files   []wire.File
	Folders []Folder
	// Warnings name what could not be copied in.
	Warnings []string
	// Continues has a turn with no session go on with the latest conversation.
	Continues bool

	definition *Definition
	vars       vars
}

// Plan adds jetable's own settings to the user's set-up, and makes the folders that outlive the sandbox.
func (d *Definition) Plan(r Request, user Setup) (*Plan, error) {
	v, err := d.vars(r)
	if err != nil {
		return nil, err
	}
	for _, key := range d.Keys {
		if i := slices.IndexFunc(user.Env, func(pair string) bool { return strings.HasPrefix(pair, key.Base+"=") }); i >= 0 {
			v["base"] = user.Env[i][len(key.Base)+1:]
		}
	}
	p := &Plan{definition: d, vars: v, Env: append([]string{"BROWSER=" + browser}, user.Env...)}
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		if value := v.fill(d.Env[name]); value != "" && (v["asks"] != "" || !strings.Contains(d.Env[name], "{asks}")) {
			p.Env = append(p.Env, name+"="+value)
		}
	}

	c := newCopier(d, r)
	c.Report = slices.Clone(user.Report)
	for _, file := range user.Files {
		c.files[file.Path] = file
	}
	holds := map[string]bool{
		"": true, "present": true, "key": r.Placeholder != "", "model": r.Settings.Model != "", "asks": v["asks"] != "",
		"base": v["base"] != "", "login": r.SignIn || d.SharedLogin(r.Dirs).Exists(),
	}
	for _, seed := range d.Files {
		if !holds[seed.When] {
			continue
		} else if err := c.seed(seed, v); err != nil {
			return nil, fmt.Errorf("cannot make %s for %s: %w", seed.Path, d.Title, err)
		}
	}
	c.files[browser] = wire.File{Path: browser, Mode: 0o755, Data: fmt.Appendf(nil, "#!/bin/sh\nexec %s %s \"$@\"\n", wire.TurnProgram, wire.StepOpen)}
	c.files[wire.GiftDir] = wire.File{Path: wire.GiftDir, Dir: true, Mode: 0o777}
	linked, project := []string{d.Login}, r.Settings.Project
	if r.SignIn {
		for _, key := range d.Keys {
			name, _ := key.Signed.split(nil)
			linked = append(linked, name)
		}
		project = ""
	}
	for _, name := range slices.DeleteFunc(linked, func(name string) bool { return name == "" }) {
		c.files[guestPath(name)] = wire.File{Path: guestPath(name), Link: path.Join(loginFolder, path.Base(name)), Sticky: true}
	}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		p.Files = append(p.Files, c.files[name])
	}
	if p.Folders, err = d.folders(r.Dirs, project); err != nil {
		return nil, err
	}
	for _, folder := range p.Folders {
		if p.Files, err = folder.take(p.Files); err != nil {
			c.warnOf("the project's memory", err.Error())
		}
	}
	p.Warnings = c.Warnings()
	return p, nil
}

func (d *Definition) vars(r Request) (vars, error) {
	mode, err := d.mode(r.Settings)
	v := projectVars(r.Settings.Project)
	maps.Copy(v, vars{
		"mode":         mode,
		"model":        r.Settings.Model,
		"note":         note(r.Settings),
		"key-tail":     keyTail(r.Placeholder),
		"login-folder": loginFolder,
		"turn":         wire.TurnProgram,
		"pasted":       wire.GiftDir,
		"asks":         "",
		"never-asks":   "true",
	})
	if len(d.Modes) > 0 && mode != d.Modes[0] {
		v["asks"], v["never-asks"] = mode, ""
	}
	return v, err
}

func (d *Definition) mode(s settings.Settings) (string, error) {
	wanted := s.PermissionMode
	if len(d.Modes) == 0 {
		return wanted, nil
	}
	if wanted == "" && s.Isolation.Has(settings.HostFiles) { // so weak a wall does not stand in for the prompts
		return d.Modes[min(1, len(d.Modes)-1)], nil
	}
	for name, own := range d.ModeNames {
		if strings.EqualFold(name, wanted) {
			return own, nil
		}
	}
	if i := slices.IndexFunc(d.Modes, func(m string) bool { return strings.EqualFold(m, cmp.Or(wanted, m)) }); i >= 0 {
		return d.Modes[i], nil
	}
	return "", fmt.Errorf("%s has no permission mode %q; %s", d.Title, wanted, settings.Suggest(wanted, d.Modes))
}
