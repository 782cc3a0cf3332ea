package journal

// An Origin says how a held change came about on another computer. The entry's Time is when it came here.
type Origin struct {
	// Made is by that computer's clock, like the marks of its turns. It is zero for a change that was made here.
	Made Mark `json:"made"`
	// Aside says that it is no turn's doing, as what a restore did there.
	Aside bool `json:"aside,omitzero"`
	// Revives says that it could not be had without a change that was taken back here.
	Revives bool `json:"revives,omitzero"`
}

// Fetched reports whether the entry came from another computer.
func (e *Entry) Fetched() bool { return e.Origin.Made != 0 }

// During reports whether the entry was made in one of some turns' spans, or there are none.
func (e *Entry) During(spans []Span) bool {
	if e.Fetched() {
		return len(spans) == 0 || !e.Origin.Aside && During(spans, e.Origin.Made)
	}
	return During(spans, e.Time)
}
