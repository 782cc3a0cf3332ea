package patch

import (
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
)

// Select returns the changes to paths that a diff shows. Unless withGit is set, it only counts those to git's own files.
// With spans, it has what the sandbox did then, even if that has been undone.
func Select(r *receipt.Receipt, paths *receipt.Selection, onlyHeld, withGit bool, during ...journal.Span) (changes []receipt.Change, inGit int, err error) {
	all, err := r.Changes(during...)
	changes, inGit = Choose(all, paths, withGit, func(c receipt.Change) bool { return c.Undone && len(during) == 0 || onlyHeld && !c.Held })
	return changes, inGit, err
}

// Choose is Select among some changes, less those that without picks.
func Choose(all []receipt.Change, paths *receipt.Selection, withGit bool, without func(receipt.Change) bool) (changes []receipt.Change, inGit int) {
	for _, c := range all {
		switch {
		case !paths.Has(c.New.Folder, c.New.Name) && !paths.Has(c.Old.Folder, c.Old.Name) || without(c):
		case !withGit && c.InGit() && !paths.Mentions(".git"):
			inGit++
		default:
			changes = append(changes, c)
		}
	}
	return changes, inGit
}
