package receipt

import (
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
)

// Story returns the turns with their changes. Turn 0 is among them only if it changed a file or used a model.
func (r *Receipt) Story() ([]Turn, error) {
	turns, err := r.Turns()
	if err != nil {
		return nil, err
	}
	spans := make([][]journal.Span, len(turns))
	for i, t := range turns {
		spans[i] = t.Spans
	}
	each, err := r.ChangesDuring(spans...)
	if err != nil {
		return nil, err
	}
	for i, changes := range each {
		turns[i].Changed = changes
	}
	if first := turns[0]; len(first.Changed) == 0 && first.Usage.Calls == 0 {
		turns = turns[1:]
	}
	return turns, nil
}

// FullReport is Report with the Story.
func (r *Receipt) FullReport() (*Report, error) {
	report, err := r.Report()
	if err == nil {
		report.Turns, err = r.Story()
	}
	return report, err
}

// Undone reports whether the turn changed files, and all of that has been taken back.
func (t Turn) Undone() bool {
	return len(t.Changed) > 0 && !slices.ContainsFunc(t.Changed, func(c Change) bool { return !c.Undone })
}
