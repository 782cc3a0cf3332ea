package local

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/serve/service"
)

const gib = 1 << 30

// machines has an owner's name in each ID, before a dash.
func machines(all map[string]machineState) (list []machineState) {
	for _, id := range slices.Sorted(maps.Keys(all)) {
		m := all[id]
		m.id, m.share = id, 1
		m.owner, _, _ = strings.Cut(id, "-")
		list = append(list, m)
	}
	return list
}

// settled returns the processors that each machine has once the verdicts have had their effect. Each
// wants the cpus that it starts with, and the host's kernel gives all the same part of what they want.
func settled(s scene) map[string]float64 {
	wants, got := slices.Clone(s.machines), map[string]float64{}
	for range 20 {
		sum := 0.0
		for i, m := range s.machines {
			sum += wants[i].cpus * m.share
		}
		for i := range s.machines {
			m := &s.machines[i]
			m.cpus = wants[i].cpus * m.share * min(1, s.cpus/sum)
			got[m.id] = math.Round(m.cpus*100) / 100
		}
		v := s.judge()
		for i := range s.machines {
			s.machines[i].share = v.shares[s.machines[i].id]
		}
	}
	return got
}

func TestProcessorsAreSharedByTenantAndNotBySandbox(t *testing.T) {
	half := tenantState{limit: service.Use{CPUs: 5}}
	for name, c := range map[string]struct {
		tenants    map[string]tenantState
		wants, got map[string]float64
	}{
		"alone, with no limit":    {nil, map[string]float64{"a-1": 5, "a-2": 5}, map[string]float64{"a-1": 5, "a-2": 5}},
		"an idle one is let be":   {map[string]tenantState{"a": half}, map[string]float64{"a-1": 8, "a-2": 8, "a-3": 0.2, "a-4": 0}, map[string]float64{"a-1": 2.4, "a-2": 2.4, "a-3": 0.2, "a-4": 0}},
		"many against one":        {map[string]tenantState{"a": half, "b": half}, map[string]float64{"a-1": 4, "a-2": 4, "a-3": 4, "a-4": 4, "b-1": 8}, map[string]float64{"a-1": 1, "a-2": 1, "a-3": 1, "a-4": 1, "b-1": 4}},
		"a light one has its all": {map[string]tenantState{"a": half, "b": half}, map[string]float64{"a-1": 20, "b-1": 1}, map[string]float64{"a-1": 5, "b-1": 1}},
		"its starts count":        {map[string]tenantState{"a": {limit: half.limit, working: 4}}, map[string]float64{"a-1": 8}, map[string]float64{"a-1": 3}},
	} {
		all := map[string]machineState{}
		for id, cpus := range c.wants {
			all[id] = machineState{cpus: cpus}
		}
		if got := settled(scene{cpus: 10, tenants: c.tenants, machines: machines(all)}); !maps.Equal(got, c.got) {
			t.Error(name, got)
		}
	}
}

func TestWhoIsPausedForRoom(t *testing.T) {
	crowd := map[string]machineState{"a-1": {memory: 2 * gib}, "a-2": {memory: 3 * gib}, "a-3": {memory: 2 * gib}, "b-1": {memory: 4 * gib, growing: true}, "c-1": {memory: 1}}
	writers := map[string]machineState{"a-1": {written: 2 * grace}, "a-2": {written: grace / 2}, "b-1": {written: 2 * grace}, "c-1": {written: gib}}
	disks := func(limit int64) map[string]tenantState {
		return map[string]tenantState{"a": {limit: service.Use{Disk: limit}, disk: 9 * gib}, "b": {disk: gib}, "c": {disk: 2 * gib}}
	}
	for name, c := range map[string]struct {
		scene    scene
		machines map[string]machineState
		evicted  string
	}{
		"nobody, while there is room":      {scene{tenants: disks(0)}, crowd, ""},
		"a tenant's largest":               {scene{tenants: map[string]tenantState{"a": {limit: service.Use{Memory: 5 * gib}}}}, crowd, "a-2"},
		"and as many as it takes":          {scene{tenants: map[string]tenantState{"a": {limit: service.Use{Memory: gib}}}}, crowd, "a-1 a-2 a-3"},
		"the heaviest tenant's, for all":   {scene{memoryShort: gib}, crowd, "a-2"},
		"none that would free nothing":     {scene{memoryShort: 99 * gib}, crowd, "a-1 a-2 a-3 b-1"},
		"no more while room is being made": {scene{memoryShort: gib}, map[string]machineState{"a-1": {memory: 2 * gib, leaving: true}, "b-1": {memory: gib}}, ""},
		"a writer past its disk":           {scene{tenants: disks(8 * gib)}, writers, "a-1"},
		"writers to a full host":           {scene{tenants: disks(0), diskShort: 1}, writers, "a-1 c-1"},
	} {
		c.scene.cpus, c.scene.machines = 10, machines(c.machines)
		v := c.scene.judge()
		if got := strings.Join(slices.Sorted(maps.Keys(v.evict)), " "); got != c.evicted {
			t.Errorf("%s: %v", name, v.evict)
		}
		if slowed := v.shares["b-1"] == crawl; slowed != (c.scene.memoryShort > 0 && c.machines["b-1"].growing) {
			t.Errorf("%s: %v", name, v.shares)
		}
	}
}
