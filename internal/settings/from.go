package settings

import (
	"errors"
	"strconv"
	"strings"
)

// From names a sandbox's past: a receipt, and with AtTurn the end of one of its turns.
type From struct {
	ID     string
	Turn   int
	AtTurn bool
}

func parseFrom(text string) (from From, err error) {
	var turn string
	if from.ID, turn, from.AtTurn = strings.Cut(text, "@"); from.AtTurn {
		from.Turn, err = strconv.Atoi(strings.TrimSpace(turn))
	}
	if from.ID = strings.TrimSpace(from.ID); from.ID == "" || err != nil || from.Turn < 0 {
		return from, errors.New("write a receipt's ID or a sandbox's name, and perhaps a turn, as in 5f61b8de or dev@3")
	}
	return from, nil
}

// From returns what --from names, or the zero value.
func (f *Flags) From() (from From) {
	if f == nil {
		return from
	}
	for _, e := range f.entries {
		if e.name == "from" {
			from, _ = parseFrom(e.values[0]) // It was checked when it was given.
		}
	}
	return from
}
