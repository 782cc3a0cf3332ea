package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

// loginFolder is where the guest sees the folder that holds the agent's login.
const loginFolder = "/var/lib/jetable/login"

// A Request is what a Plan is made from.
type Request struct {
	Settings settings.Settings
	Dirs     dirs.Dirs
	// Placeholder stands for the agent's API key in the guest. It is empty when there is no key.
	Placeholder string
	// Secrets are the real values, which are kept out of whatever is copied.
	Secrets []string
	Getenv  func(string) string
	// Copied, unless nil, is what Gather found on another computer. It stands for the user's files.
	Copied *[]wire.File
}

// A Plan is what a sandbox needs in order to run one agent.
type Plan struct {
	Env     []string
	Files   []wire.File
	Folders []Folder
	// Warnings name what could not be copied in.
	Warnings []string

	definition *Definition
	vars       vars
}

// Plan gathers the user's files and makes the folders that outlive the sandbox.
func (d *Definition) Plan(r Request) (*Plan, error) {
	mode, err := d.mode(r.Settings)
	if err != nil {
		return nil, err
	}
	p := &Plan{definition: d, vars: vars{
		"mode":         mode,
		"model":        r.Settings.Model,
		"project":      r.Settings.Project,
		"note":         note(r.Settings),
		"key-tail":     r.Placeholder[max(0, len(r.Placeholder)-20):],
		"login-folder": loginFolder,
		"turn":         wire.TurnProgram,
	}}
	if len(d.Modes) > 0 && mode != d.Modes[0] {
		p.vars["asks"] = mode
	}
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		if value := p.vars.fill(d.Env[name]); value != "" {
			p.Env = append(p.Env, name+"="+value)
		}
	}

	c := newCopier(d, r)
	if r.Copied == nil {
		c.copyAll()
	} else {
		for _, file := range *r.Copied {
			c.files[file.Path] = file
		}
	}
	for _, seed := range d.Files {
		if err := c.seed(seed, p.vars); err != nil {
			return nil, fmt.Errorf("cannot make %s for %s: %w", seed.Path, d.Title, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		p.Files = append(p.Files, c.files[name])
	}
	p.Warnings = c.warnings
	if d.Login != "" {
		p.Files = append(p.Files, wire.File{Path: guestPath(d.Login), Link: path.Join(loginFolder, path.Base(d.Login)), Sticky: true})
	}
	p.Folders, err = d.folders(r.Dirs, r.Settings.Project)
	return p, err
}

// Gather returns the user's files as Plan would copy them in, and names what it cannot.
func (d *Definition) Gather(r Request) (files []wire.File, warnings []string) {
	c := newCopier(d, r)
	c.copyAll()
	return slices.Collect(maps.Values(c.files)), c.warnings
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

// Command returns the agent's command line, ending in the user's arguments.
func (p *Plan) Command(args ...string) []string {
	d := p.definition
	command := slices.Clone(d.Command)
	for _, flag := range d.Flags {
		name, _, _ := strings.Cut(flag, "=")
		given := slices.ContainsFunc(args, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
		if !given && !p.vars.lacks(flag) && (len(args) == 0 || !slices.Contains(d.Subcommands, args[0])) {
			command = append(command, p.vars.fill(flag))
		}
	}
	return append(command, args...)
}

// Turn returns the command line for one headless turn. It continues the session
// if that is not empty and the agent can, and says whether it does.
func (p *Plan) Turn(session string) (args []string, resumes bool) {
	d := p.definition
	resume := vars{"session": session}
	if len(d.Resume) == 0 || session == "" {
		return p.Command(d.Headless...), false
	}
	for _, arg := range d.Resume {
		args = append(args, resume.fill(arg))
	}
	return p.Command(args...), true
}

// vars hold the values of {placeholders}.
type vars map[string]string

func (v vars) fill(text string) string { return v.replace(text, func(s string) string { return s }) }

// fillQuoted is fill for placeholders inside the strings of JSON or TOML.
func (v vars) fillQuoted(text string) string {
	return v.replace(text, func(s string) string {
		quoted, _ := json.Marshal(s)
		return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "\x7f", `\u007f`)
	})
}

func (v vars) replace(text string, escape func(string) string) string {
	var pairs []string
	for name, value := range v {
		pairs = append(pairs, "{"+name+"}", escape(value))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// lacks reports whether text has a placeholder whose value is empty.
func (v vars) lacks(text string) bool {
	for name, value := range v {
		if value == "" && strings.Contains(text, "{"+name+"}") {
			return true
		}
	}
	return false
}

func guestPath(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(wire.Home, name)
}
