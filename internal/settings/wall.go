package settings

import (
	"errors"
	"slices"
	"strings"
)

// A Wall is what stands between a sandbox and the host.
type Wall string

// The walls.
const (
	VM        Wall = "vm"
	GVisor    Wall = "gvisor"
	Container Wall = "container"
	Process   Wall = "process"
)

// Walls returns every wall, the strongest first.
func Walls() []Wall { return []Wall{VM, GVisor, Container, Process} }

func parseWall(text string) (Wall, error) {
	wall := Wall(strings.ToLower(text))
	if !slices.Contains(Walls(), wall) {
		return "", errors.New(Suggest(text, []string{"vm", "gvisor", "container", "process"}))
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
