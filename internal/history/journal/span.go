package journal

// A Span is the time between two marks. A To of zero means that it has no end.
type Span struct{ From, To Mark }
