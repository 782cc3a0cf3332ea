package dockerfile

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

// A Build is a Dockerfile, and what `docker build` would be given with it.
type Build struct {
	Text   string
	Args   map[string]string
	Target string
	// Context is the folder that files are copied from, in the guest.
	Context string
}

type stage struct {
	name, base string
	parent     *stage
	// earlier are the stages above it, which it may copy from.
	earlier []*stage
	body    []instruction
}

// Base returns the image that the target stage begins as.
func (b Build) Base(arch string) (string, error) {
	target, _, err := b.target(arch)
	if err != nil {
		return "", err
	}
	for target.parent != nil {
		target = target.parent
	}
	return target.base, nil
}

// target returns the stage to build, and the arguments from above the first FROM.
func (b Build) target(arch string) (*stage, map[string]string, error) {
	instructions, err := parse(b.Text)
	if err != nil {
		return nil, nil, err
	}
	globals := map[string]string{}
	for _, side := range []string{"TARGET", "BUILD"} {
		maps.Copy(globals, map[string]string{side + "OS": "linux", side + "ARCH": arch, side + "PLATFORM": "linux/" + arch})
	}
	top := &translation{build: b, args: globals, globals: globals}
	var stages []*stage
	named := func(name string) *stage {
		if at := find(stages, name); at >= 0 {
			return stages[at]
		}
		return nil
	}
	for _, i := range instructions {
		switch {
		case i.verb == "FROM":
			list, err := words(i.rest, true, top.lookup)
			if err != nil || len(list) != 1 && len(list) != 3 || list[0] == "" {
				return nil, nil, i.errorf("write FROM IMAGE, or FROM IMAGE AS NAME")
			}
			s := &stage{base: list[0], parent: named(list[0]), earlier: stages}
			if len(list) == 3 {
				s.name = list[2]
			}
			stages = append(stages, s)
		case len(stages) > 0:
			last := stages[len(stages)-1]
			last.body = append(last.body, i)
		case i.verb != "ARG":
			return nil, nil, i.errorf("%.40s comes before any FROM", i.verb)
		default:
			if err := top.arg(i); err != nil {
				return nil, nil, i.errorf("%w", err)
			}
		}
	}
	switch {
	case len(stages) == 0:
		return nil, nil, errors.New("the Dockerfile has no FROM")
	case b.Target == "":
		return stages[len(stages)-1], globals, nil
	case named(b.Target) == nil:
		return nil, nil, errors.New("the Dockerfile has no stage named " + b.Target)
	}
	return named(b.Target), globals, nil
}

// find returns the index of the stage with that name or number, or -1.
func find(stages []*stage, name string) int {
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < len(stages) {
		return n
	}
	return slices.IndexFunc(stages, func(s *stage) bool { return strings.EqualFold(s.name, name) })
}

// A Plan is a build's target stage, as a script.
type Plan struct {
	// Script is for root to run in the base image. It is empty if the stage changes no file.
	Script string
	// Env holds the variables of the result.
	Env     []string
	Imports []Import
}

// Plan translates the target stage, for a base image whose variables are env.
func (b Build) Plan(arch string, env []string) (Plan, error) {
	target, globals, err := b.target(arch)
	if err != nil {
		return Plan{}, err
	}
	t := &translation{build: b, globals: globals, env: map[string]string{"PATH": wire.Path}, dir: "/", user: "root", shell: []string{"/bin/sh", "-c"}}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.env[name] = value
	}
	if err := t.stage(target); err != nil {
		return Plan{}, err
	}
	delete(t.env, "HOME") // commands run as jetable's user
	p := Plan{Env: pairs(t.env), Imports: t.imports}
	if t.script.Len() > 0 {
		p.Script = helpers + t.script.String()
	}
	return p, nil
}

func pairs(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}
