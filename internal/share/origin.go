package share

// A file's content must not escape the receipt under a name that is gone by the
// end, as with `ln secret x; cat x; rm x`. So reading it counts for its first name too.

// origins has, for each regular file that the guest gave a name, the path at
// which the host had it. That is "" for a file that the guest made.
type origins map[string]string

// A moved file is one that a rename gives another path.
type moved struct{ from, to string }

func (o origins) of(path string) string {
	if origin, ok := o[path]; ok {
		return origin
	}
	return path
}

func (o origins) link(from, to string) { o[to] = o.of(from) }

func (o origins) move(m moved) {
	o.link(m.from, m.to)
	delete(o, m.from)
}
