// Package agent knows how to start a coding agent in a sandbox: with no
// prompts, with the user's instructions and settings, and without their keys.
// Each agent is data, in builtin/ or in the user's config.toml.
//
// Conversations and logins are written by guests. The host only makes their
// folders, and never reads what is in them.
package agent

import (
	"fmt"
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
	Env      map[string]string `toml:"env"`

	Hosts []string `toml:"hosts"`
	Keys  []Key    `toml:"keys"`
	// OtherKeys are patterns for further variables that serve as a key, if the user passes them in.
	OtherKeys []string `toml:"other-keys"`
	// Login is the file that all sandboxes share, and SignIn the arguments that make it.
	Login  string `toml:"login"`
	SignIn string `toml:"sign-in"`

	// Conversations are the folders that are kept for each project.
	Conversations []string `toml:"conversations"`
	// Exclusive gives sandboxes that run at once conversations of their own.
	Exclusive bool `toml:"exclusive"`

	// Copy holds patterns for the user's instructions, skills and settings.
	Copy []string `toml:"copy"`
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
}

// A Seed is merged into a file of the guest: key by key for JSON and TOML, and
// otherwise at the end.
type Seed struct {
	Path string `toml:"path"`
	// Content overrides what the user's copy says, and Defaults give way to it.
	Content  string `toml:"content"`
	Defaults string `toml:"defaults"`
	// Add is Content whose lists go after the user's, and do not replace them.
	Add string `toml:"add"`
	// Drop names top-level keys that only make sense on the host.
	Drop []string `toml:"drop"`
	// When is "key", "model", "asks" or "present", for a seed that needs one of those.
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

// SignInHelp says how to give the agent a key or a login.
func (d *Definition) SignInHelp() string {
	help := fmt.Sprintf("%s has no key and no login; set %s, or store it with `jetable secret set %[2]s`", d.Title, d.Keys[0].Variable)
	if d.SignIn != "" {
		help += fmt.Sprintf(", or sign in once with `jetable --agent %s -- %s`", d.Name, d.SignIn)
	}
	return help
}
