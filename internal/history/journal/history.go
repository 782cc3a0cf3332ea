package journal

import (
	"cmp"
	"math"
	"slices"
)

// A History is what happened to one path. An entry stands until an undo takes it
// back. The entries of an undo that came to its end only say how it did that,
// and never stand; those of one that was cut short, or failed at the path, stand like any other.
type History struct {
	Path string
	// Entries are oldest first.
	Entries  []*Entry
	switches []switching
}

// A switching is one undo's outcome for a path.
type switching struct {
	time   Mark
	source *Source
	line   *outcomeLine
	Plan
}

// A Plan names entries to take back and to make again, each oldest first.
type Plan struct{ Off, On []*Entry }

// Empty reports whether there is nothing to do.
func (p Plan) Empty() bool { return len(p.Off)+len(p.On) == 0 }

// Forever is after every mark.
const Forever Mark = math.MaxInt64

// resolve finds the entries that the outcomes name, and reports whether there are any at all.
func (h *History) resolve() bool {
	find := func(times []Mark) (found []*Entry) {
		for _, t := range times {
			if i, ok := slices.BinarySearchFunc(h.Entries, t, func(e *Entry, t Mark) int { return cmp.Compare(e.Time, t) }); ok {
				found = append(found, h.Entries[i])
			}
		}
		return found
	}
	slices.SortFunc(h.switches, func(a, b switching) int { return cmp.Compare(a.time, b.time) })
	for i := range h.switches {
		s := &h.switches[i]
		s.Plan = Plan{find(s.line.Off), find(s.line.On)}
	}
	return len(h.Entries) > 0
}

// spent reports whether the entry only says how others were taken back.
func (e *Entry) spent() bool { return e.Source.Author == Undo && e.Finished }

// Standing returns the entries that stood at a moment.
func (h *History) Standing(at Mark) map[*Entry]bool {
	standing := map[*Entry]bool{}
	for _, e := range h.Entries {
		if e.Time <= at && !e.spent() {
			standing[e] = true
		}
	}
	for _, s := range h.switches {
		if s.time > at {
			break
		}
		for _, e := range s.Off {
			delete(standing, e)
		}
		for _, e := range s.On {
			standing[e] = !e.spent()
		}
	}
	return standing
}

// Plan returns what makes just those entries stand that wanted picks, of the held ones or of the others. It is told which stand now.
func (h *History) Plan(held bool, wanted func(e *Entry, stands bool) bool) (p Plan) {
	standing := h.Standing(Forever)
	for _, e := range h.Entries {
		if e.spent() || (e.Held != nil) != held {
			continue
		}
		if want := wanted(e, standing[e]); want && !standing[e] {
			p.On = append(p.On, e)
		} else if !want && standing[e] {
			p.Off = append(p.Off, e)
		}
	}
	return p
}

// OutcomeOf returns what the undo whose journal is in dir did to the path, if it came to its end.
func (h *History) OutcomeOf(dir string, held bool) (o Outcome, ok bool) {
	for _, s := range h.switches {
		if s.source.Dir == dir && s.line.Held == held {
			o, ok = Outcome{Path: h.Path, Plan: s.Plan, Held: held, Forced: s.line.Forced}, true
		}
	}
	return o, ok
}

// First returns the earliest entry that is held, or that is not, or nil.
func (h *History) First(held bool) *Entry {
	for _, e := range h.Entries {
		if (e.Held != nil) == held {
			return e
		}
	}
	return nil
}

// Last returns the latest entry that is held, or that is not, or nil.
func (h *History) Last(held bool) *Entry {
	for _, e := range slices.Backward(h.Entries) {
		if (e.Held != nil) == held {
			return e
		}
	}
	return nil
}

// Applied reports whether an apply has come after the latest held entry.
func (h *History) Applied() bool {
	for _, e := range slices.Backward(h.Entries) {
		if e.Held != nil || e.Source.Author == Apply && e.Changed() {
			return e.Held == nil
		}
	}
	return false
}

// Recall returns the version that the path had when it last was as p would make it, provided
// that nobody else has edited it since. That needs no merge, and so is exact whatever the content.
// now is what the guest sees if held is set, and else what the host has.
func (h *History) Recall(now Version, p Plan, held bool) (Version, bool) {
	wrong := map[*Entry]bool{}
	flip := func(entries ...*Entry) {
		for _, e := range entries {
			if wrong[e] {
				delete(wrong, e)
			} else if !e.spent() && (e.Held != nil) == held {
				wrong[e] = true
			}
		}
	}
	flip(slices.Concat(p.Off, p.On)...)
	entries := slices.DeleteFunc(slices.Clone(h.Entries), func(e *Entry) bool { return (e.Held != nil) != held })
	then, switches := now, h.switches
	for i, e := range slices.Backward(entries) {
		for ; len(switches) > 0 && switches[len(switches)-1].time > e.Time; switches = switches[:len(switches)-1] {
			s := switches[len(switches)-1]
			if s.line.Forced && s.line.Held == held {
				return now, false
			}
			flip(slices.Concat(s.Off, s.On)...)
		}
		if !e.Explains(then) {
			return now, false
		}
		flip(e)
		then = arrive(e.After, e.Before, then)
		if amid := i > 0 && e.spent() && entries[i-1].Source == e.Source; len(wrong) == 0 && !amid {
			return then, true
		}
	}
	return now, false
}
