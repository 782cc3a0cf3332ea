package local

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
)

// A scene is the host at one moment. To judge it takes nothing else, and changes nothing.
type scene struct {
	cpus float64
	// memoryShort and diskShort are how much of the host's reserves is gone.
	memoryShort, diskShort int64
	tenants                map[string]tenantState
	machines               []machineState
}

type tenantState struct {
	limit service.Use
	disk  int64
	// working is how many of its sandboxes are being started or saved. While it is held, each takes half a processor.
	working int
}

type machineState struct {
	id, owner string
	// cpus is how many processors it used while it could run for share of the time.
	cpus, share float64
	memory      int64
	// growing says that its memory has just grown. written is how much its disk has since its owner last had room.
	growing bool
	written int64
	// leaving says that it is being paused.
	leaving bool
}

// A verdict says what is to be done about a scene.
type verdict struct {
	// shares has the part of the time that each machine may run.
	shares map[string]float64
	// evict has the machines to pause, and why.
	evict map[string]string
	// full has the tenants that have no room on the disk, and held those that want more of the processors than they get.
	full, held map[string]bool
}

const (
	// busiest is the part of the processors that tenants may keep busy together, so that another's request finds some.
	busiest = 0.8
	// crawl is the share of a machine that grows where there is no room, until room has been made.
	crawl = 0.05
	// grace is what a machine may write without room, as its logs do, and leastEvicted the least memory that is worth a pause.
	grace        = 32 << 20
	leastEvicted = startingMemory
)

func (s scene) judge() verdict {
	v := verdict{map[string]float64{}, map[string]string{}, map[string]bool{}, map[string]bool{}}
	s.shareProcessors(v)
	s.makeRoomOnDisk(v)
	s.makeRoomInMemory(v)
	return v
}

// level returns the most that each of those who want something can have, if they are to have no more than total together.
func level(total float64, wanted []float64) float64 {
	slices.Sort(wanted)
	for i, want := range wanted {
		if each := total / float64(len(wanted)-i); want > each {
			return each
		}
		total -= want
	}
	return math.Inf(1)
}

// shareProcessors takes from the busiest tenants, and within each from its busiest machines.
func (s scene) shareProcessors(v verdict) {
	wants, allowed := map[string][]float64{}, map[string]float64{}
	for _, m := range s.machines {
		wants[m.owner] = append(wants[m.owner], m.cpus/m.share)
		allowed[m.owner] += m.cpus / m.share
	}
	limitOf := func(name string) float64 { return cmp.Or(s.tenants[name].limit.CPUs, math.Inf(1)) }
	for name := range allowed {
		allowed[name] = min(allowed[name]+float64(s.tenants[name].working), limitOf(name))
	}
	fair := math.Inf(1)
	if len(allowed) > 1 {
		fair = level(busiest*s.cpus, slices.Collect(maps.Values(allowed)))
	}
	levels := map[string]float64{}
	for name, wanted := range wants {
		own := min(fair, limitOf(name))
		levels[name] = level(max(own-float64(s.tenants[name].working)/2, own/2), wanted)
		v.held[name] = !math.IsInf(levels[name], 1)
	}
	for _, m := range s.machines {
		if v.shares[m.id] = min(1, m.share*levels[m.owner]/m.cpus); m.leaving { // or it could put the pause off, and go on growing
			v.shares[m.id] = min(v.shares[m.id], 2*crawl)
		}
	}
}

func (s scene) makeRoomOnDisk(v verdict) {
	reasons, heaviest := map[string]string{}, ""
	for _, name := range slices.Sorted(maps.Keys(s.tenants)) {
		if t := s.tenants[name]; t.limit.Disk > 0 && t.disk > t.limit.Disk {
			reasons[name] = fmt.Sprintf("its tenant was past its limit of %s of disk", settings.Size(t.limit.Disk))
		}
		if s.tenants[name].disk > s.tenants[heaviest].disk {
			heaviest = name
		}
		v.full[name] = reasons[name] != "" || s.diskShort > 0
	}
	for _, m := range s.machines {
		// On a full host the heaviest tenant gives way first.
		if s.diskShort > 0 && (m.owner == heaviest || m.written > 8*grace) {
			reasons[m.id] = "the server's disk was nearly full"
		}
		if why := cmp.Or(reasons[m.owner], reasons[m.id]); why != "" && m.written > grace && !m.leaving {
			v.evict[m.id] = why
		}
	}
}

func (s scene) makeRoomInMemory(v verdict) {
	staying, all, short := map[string]int64{}, map[string]int64{}, s.memoryShort
	var candidates []machineState
	for _, m := range s.machines {
		if all[m.owner] += m.memory; m.leaving || v.evict[m.id] != "" {
			short -= m.memory
		} else {
			staying[m.owner], candidates = staying[m.owner]+m.memory, append(candidates, m)
		}
	}
	over := func(use map[string]int64, name string) bool {
		return s.tenants[name].limit.Memory > 0 && use[name] > s.tenants[name].limit.Memory
	}
	evict := func(m machineState, why string) {
		v.evict[m.id], staying[m.owner], short = why, staying[m.owner]-m.memory, short-m.memory
	}
	slices.SortFunc(candidates, func(a, b machineState) int { return cmp.Compare(b.memory, a.memory) })
	for _, m := range candidates {
		if m.growing && (s.memoryShort > 0 || over(all, m.owner)) {
			v.shares[m.id] = min(v.shares[m.id], crawl)
		}
		if over(staying, m.owner) {
			evict(m, fmt.Sprintf("its tenant was past its limit of %s of memory", settings.Size(s.tenants[m.owner].limit.Memory)))
		}
	}
	for short > 0 {
		candidates = slices.DeleteFunc(candidates, func(m machineState) bool { return v.evict[m.id] != "" || m.memory < leastEvicted })
		if len(candidates) == 0 {
			return
		}
		// The first of equals is its tenant's largest.
		evict(slices.MaxFunc(candidates, func(a, b machineState) int { return cmp.Compare(staying[a.owner], staying[b.owner]) }), "the server was short of memory")
	}
}
