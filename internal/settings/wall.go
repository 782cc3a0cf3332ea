package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Wall is what stands between a sandbox and the host. Only package wall tells them
// apart by name. All other code asks what one Has.
type Wall string

// The walls.
const (
	VM        Wall = "vm"
	GVisor    Wall = "gvisor"
	Container Wall = "container"
	Process   Wall = "process"
)

// An Ability is what only some walls have. docs/walls.md has the same table.
type Ability uint

// The abilities.
const (
	// Boots is for a whole machine, which starts from a disk. It is fast only with hardware virtualisation.
	Boots Ability = 1 << iota
	// Saves is for a sandbox that can be kept, saved and forked.
	Saves
	// Limits is for one whose processors and memory can be limited.
	Limits
	// OwnKernel is for one whose programs do not call the host's.
	OwnKernel
	// Root is for one whose commands are root, or may become so.
	Root
	// HostFiles is for one that runs this computer's own programs, and so has no image.
	HostFiles
)

type wallEntry struct {
	name Wall
	noun string
	has  Ability
}

// walls has the strongest first.
var walls = []wallEntry{
	{VM, "virtual machine", Boots | Saves | Limits | OwnKernel | Root},
	{GVisor, "gVisor sandbox", OwnKernel | Root},
	{Container, "container", Limits},
	{Process, "sandbox", HostFiles},
}

func (w Wall) entry() wallEntry {
	for _, entry := range walls {
		if entry.name == w {
			return entry
		}
	}
	return wallEntry{noun: "sandbox"}
}

// Has reports whether the wall has all of these abilities.
func (w Wall) Has(abilities Ability) bool { return w.entry().has&abilities == abilities }

// Noun is what a sandbox behind the wall is called.
func (w Wall) Noun() string { return w.entry().noun }

// Walls returns every wall, the strongest first.
func Walls() []Wall { return WallsWith(0) }

// WallsWith returns those that have all of these abilities, the strongest first.
func WallsWith(abilities Ability) (found []Wall) {
	for _, entry := range walls {
		if entry.name.Has(abilities) {
			found = append(found, entry.name)
		}
	}
	return found
}

// Choices ends a message by naming the walls to choose from.
func Choices(walls []Wall) string { return "--isolation " + strings.Join(namesOf(walls), " or ") }

func namesOf(walls []Wall) (names []string) {
	for _, wall := range walls {
		names = append(names, string(wall))
	}
	return names
}

// CheckWall refuses settings that their wall cannot honour.
func (s Settings) CheckWall() error {
	return cmp.Or(
		s.CheckNeed(NeedsMachine, WallsWith(Boots|Saves)),
		s.CheckNeed(NeedsLimits, WallsWith(Limits)),
		s.CheckNeed(NeedsImage, slices.DeleteFunc(Walls(), func(w Wall) bool { return w.Has(HostFiles) })),
	)
}

// CheckNeed refuses settings with that need, unless their wall is among those that meet it.
func (s Settings) CheckNeed(need Trait, metBy []Wall) error {
	if asked := s.Asked(need); len(asked) > 0 && !slices.Contains(metBy, s.Isolation) {
		return fmt.Errorf("the %s wall cannot give `%s`; leave that out, or use %s", s.Isolation, asked[0], Choices(metBy))
	}
	return nil
}

func parseWall(text string) (Wall, error) {
	wall := Wall(strings.ToLower(text))
	if !slices.Contains(Walls(), wall) {
		return "", errors.New(Suggest(text, namesOf(Walls())))
	}
	return wall, nil
}

func weaker(old, next Wall) bool { return slices.Index(Walls(), next) > slices.Index(Walls(), old) }

func setReadable(s *Settings, text, base string) (bool, error) {
	path, err := parseShare(strings.TrimSpace(text), base)
	if err != nil {
		return false, errors.New("write a path")
	}
	return add(&s.Readable, path.Path), nil
}
