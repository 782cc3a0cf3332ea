package journal

// A Span is the time between two marks. A To of zero means that it has no end.
type Span struct{ From, To Mark }

// During reports whether a moment lies in one of the spans, or there are none.
func During(spans []Span, m Mark) bool {
	for _, s := range spans {
		if m > s.From && (s.To == 0 || m <= s.To) {
			return true
		}
	}
	return len(spans) == 0
}
