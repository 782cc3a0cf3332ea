package listing

import (
	"io"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
)

// OfVersion is Of with the Sum, for which it reads the content.
func OfVersion(path string, v journal.Version) (e Entry, err error) {
	if e = Of(path, v.Info); !e.IsFile() {
		return e, nil
	}
	from, err := v.Open()
	if err != nil {
		return e, err
	}
	defer from.Close()
	e.Sum, err = SumOf(io.NewSectionReader(from, 0, e.Size), e.Size)
	return e, err
}

// OfHeld is OfVersion for what a guest has in place of the host's file.
func OfHeld(c held.Change) (Entry, error) {
	v, err := c.Version()
	if err != nil {
		return Entry{}, err
	}
	return OfVersion(c.Path, v)
}
