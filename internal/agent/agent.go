// Package agent knows how to start a coding agent in a sandbox: with no
// prompts, with the user's instructions and settings, and without their keys.
// Each agent is data, in builtin/ or in the user's config.toml.
//
// Only the user's own files bring in another file or a token. One that lies in a
// shared folder is the guest's to write, and so is a folder of conversations.
package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent/npm"
)

// A Definition describes one agent. Paths are relative to the home folder.
// Flags, Resume, Env and Files may hold the {placeholders} that vars lists.
type Definition struct {
	Name  string `toml:"-"`
	Title string `toml:"title"`
	// Package is an npm package, and Install a script that root runs instead or after.
	Package string `toml:"package"`
	Install string `toml:"install"`

	Command []string `toml:"command"`
	// Flags follow Command. One is left out when its placeholder is empty, when
	// the user gives the same flag, or when they give one of Subcommands.
	Flags       []string `toml:"flags"`
	Subcommands []string `toml:"subcommands"`
	// Modes are the values of --permission-mode. The first, the default, never asks.
	// The second asks, and is the default behind the process wall.
	Modes []string `toml:"modes"`
	// ModeNames gives the mode that each of Claude Code's stands for, where there is one.
	ModeNames map[string]string `toml:"mode-names"`
	// Headless are the arguments for one turn whose prompt is on standard
	// input, and Resume those for the next turn.
	Headless []string          `toml:"headless"`
	Resume   []string          `toml:"resume"`
	Habits   Habits            `toml:"habits"`
	Env      map[string]string `toml:"env"`
	// PassEnv names the user's variables that come along.
	PassEnv []string `toml:"pass-env"`

	Hosts []string `toml:"hosts"`
	// Manuals are its maker's, as HOST or HOST/PATH, and may be read.
	Manuals []string `toml:"manuals"`
	// Quiet names the hosts of its telemetry and its updates, whose refusal is not worth a word.
	Quiet []string `toml:"quiet"`
	// QuietAtStart names those that it tries by itself before the first turn, and that work may need later.
	QuietAtStart []string `toml:"quiet-at-start"`
	Keys         []Key    `toml:"keys"`
	// OtherKeys are patterns for further variables that serve as a key, if the user passes them in.
	OtherKeys []string `toml:"other-keys"`
	// Login is the file that all sandboxes get a copy of. SignIn and SignOut are the arguments that make and remove it.
	Login   string `toml:"login"`
	SignIn  string `toml:"sign-in"`
	SignOut string `toml:"sign-out"`
	// Refresh lists where a login is renewed, as HOST/PATH.
	Refresh []string `toml:"refresh"`
	// Subscription lists the settings that show one, that of Login first. ApprovedKeys is where the agent notes the keys that it may bill.
	Subscription []reference `toml:"subscription"`
	ApprovedKeys reference   `toml:"approved-keys"`

	// Conversations are the folders that are kept for each project.
	Conversations []string `toml:"conversations"`
	// Exclusive gives sandboxes that run at once conversations of their own.
	Exclusive bool `toml:"exclusive"`

	// Copy holds patterns for the user's instructions, skills and settings.
	Copy []string `toml:"copy"`
	// Imports are those of them in which @PATH imports a file.
	Imports []string `toml:"imports"`
	// Plugins is a folder of them, as Claude Code lays it out.
	Plugins string `toml:"plugins"`
	// MCP lists the tables of MCP servers. Of two servers with one name, the later counts.
	MCP []reference `toml:"mcp"`
	// Denials are files in Claude Code's form, in the home folder and in the project, whose deny rules become path rules.
	Denials []string `toml:"denials"`
	// Moved names the variables with which the user may have moved a folder on the host.
	Moved map[string]string `toml:"moved"`
	Files []Seed            `toml:"files"`
}

// A Key is an API key that the agent can use.
type Key struct {
	Variable string `toml:"variable"`
	Host     string `toml:"host"`
	// As is the variable in the guest, where that differs. The first key found for it wins.
	As string `toml:"as"`
	// Base is the variable that names another endpoint for it, on the host or in the env of BaseIn.
	Base   string    `toml:"base"`
	BaseIn reference `toml:"base-in"`
	// Signed is the setting in which a sign-in may leave such a key.
	Signed reference `toml:"signed"`
}

// A Seed is merged into a file of the guest: key by key for JSON and TOML, and
// otherwise at the end.
type Seed struct {
	Path string `toml:"path"`
	// From is the user's file that moves to Path, if it is another.
	From string `toml:"from"`
	// Content overrides what the user's copy says, and Defaults give way to it.
	Content  string `toml:"content"`
	Defaults string `toml:"defaults"`
	// Add is Content whose lists go after the user's, and do not replace them.
	Add string `toml:"add"`
	// Drop names top-level keys that only make sense on the host.
	Drop []string `toml:"drop"`
	// When is one of the conditions, for a seed that needs it.
	When string `toml:"when"`
}

// InstallScript returns what root runs, once, to add the agent to an image.
func (d *Definition) InstallScript() string {
	if d.Package == "" {
		return d.Install
	}
	return npm.Script(d.Package) + d.Install
}

// MarksTurns reports whether the agent is set up to say when its turns begin and end.
func (d *Definition) MarksTurns() bool {
	texts := slices.Concat(d.Flags, slices.Collect(maps.Values(d.Env)))
	for _, seed := range d.Files {
		texts = append(texts, seed.Content, seed.Defaults, seed.Add)
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "{turn}") })
}

// Readable returns the rules for its Manuals.
func (d *Definition) Readable() (rules []string) {
	for _, place := range d.Manuals {
		rules = append(rules, "GET,HEAD "+place)
	}
	return rules
}
