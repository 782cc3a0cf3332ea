package settings

import (
	"cmp"
	"slices"
)

// Lineup returns the flags once for each agent and model that they name. Each model goes with
// each agent, unless the two flags take turns: then a model goes with the agent before it.
func (f *Flags) Lineup() (all []*Flags) {
	var rest []entry
	var agents, models [][]entry
	var own [][][]entry // each agent's models
	alternate := false
	for _, e := range f.entries {
		switch e.name {
		case "agent":
			alternate = alternate || len(own) > 0 && len(own[len(own)-1]) > 0 && len(models) == len(slices.Concat(own...))
			agents, own = append(agents, []entry{e}), append(own, nil)
		case "model":
			if models = append(models, []entry{e}); len(own) > 0 {
				own[len(own)-1] = append(own[len(own)-1], []entry{e})
			}
		default:
			rest = append(rest, e)
		}
	}
	orNone := func(choices [][]entry) [][]entry { return slices.Grow(choices, 1)[:cmp.Or(len(choices), 1)] }
	for i, agent := range orNone(agents) {
		if alternate {
			models = own[i]
		}
		for _, model := range orNone(models) {
			all = append(all, &Flags{slices.Concat(rest, agent, model)})
		}
	}
	return all
}
