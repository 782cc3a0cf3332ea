package receipt

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
)

const (
	// latestDir, beside the receipts, has a file for each project with the ID of its latest.
	latestDir = ".latest"
	// restartedFile was written when a kept sandbox last started again.
	restartedFile = "restarted"
	bestFile      = "best"
)

func latestPath(root, project string) string {
	return filepath.Join(root, latestDir, disk.NameFor(project))
}

// NoteBest says, in the receipt of an attempt, which of its race's is the best.
func (r *Receipt) NoteBest(id string) error {
	return disk.WriteFile(filepath.Join(r.Dir, bestFile), []byte(id), 0o600)
}

// Best returns that one.
func (r *Receipt) Best() (*Receipt, error) {
	id, err := os.ReadFile(filepath.Join(r.Dir, bestFile))
	if err != nil || !isID(string(id)) {
		return nil, fmt.Errorf("name an attempt of the race %s, since none is known to have passed; `jetable wait %[1]s` lists them", r.Race)
	}
	best, err := Open(filepath.Join(filepath.Dir(r.Dir), string(id)))
	if err == nil {
		best.from = r.from
	}
	return best, err
}

// WasApplied reports whether `jetable apply` has taken any of its changes.
func (r *Receipt) WasApplied() bool { return hostpath.Exists(r.AppliedDir()) }

func (r *Receipt) makeLatest() error {
	root, project := filepath.Dir(r.Dir), resolved(r.Project)
	if r.Subfolder != "" { // a sandbox that had only the subfolder is no longer the latest there
		_ = os.Remove(latestPath(root, filepath.Join(project, r.Subfolder)))
	}
	return disk.WriteFile(latestPath(root, project), []byte(r.ID), 0o600)
}

// Latest returns the receipt of the sandbox that last started in dir, or in the nearest folder above.
func Latest(root, dir string) (*Receipt, error) {
	for project := resolved(dir); ; project = filepath.Dir(project) {
		if id, err := os.ReadFile(latestPath(root, project)); err == nil {
			if isID(string(id)) {
				if r, err := Open(filepath.Join(root, string(id))); !errors.Is(err, ErrNotFound) {
					return r, err
				}
			}
			// That one has been removed, or a power cut has emptied the file.
			if all := ofProject(root, project); len(all) > 0 {
				return all[0], nil
			}
		}
		if project == filepath.Dir(project) {
			if r := movedTo(root, dir); r != nil {
				return r, nil
			}
			return nil, fmt.Errorf("%w for %s: no sandbox has run here; `jetable receipt --list` shows those of other folders", ErrNotFound, dir)
		}
	}
}

// movedTo returns the latest receipt of a project that is now at or above dir, or nil.
func movedTo(root, dir string) *Receipt {
	all, _ := List(root)
	for _, r := range all {
		if now, _ := r.From(dir).Place(r.Project); hostpath.Within(now, resolved(dir)) && !r.Trial {
			return r
		}
	}
	return nil
}

// ofProject returns a project's receipts, from the one that last started.
func ofProject(root, project string) []*Receipt {
	all, _ := List(root)
	all = slices.DeleteFunc(all, func(r *Receipt) bool { return resolved(r.Project) != project || r.Trial })
	starts := map[*Receipt]time.Time{}
	for _, r := range all {
		starts[r] = r.LastStart()
	}
	slices.SortStableFunc(all, func(a, b *Receipt) int { return starts[b].Compare(starts[a]) })
	return all
}

// LastStart returns when the sandbox last started, which is after Started if it was kept.
func (r *Receipt) LastStart() time.Time {
	var restarted time.Time
	if text, err := os.ReadFile(filepath.Join(r.Dir, restartedFile)); err != nil || restarted.UnmarshalText(text) != nil {
		return r.Started
	}
	return restarted
}

func (r *Receipt) noteRestart() error {
	return disk.WriteFile(filepath.Join(r.Dir, restartedFile), []byte(time.Now().Format(time.RFC3339Nano)), 0o600)
}

// Before returns the receipts of the project's sandboxes that last started before r's, the latest first.
func (r *Receipt) Before() []*Receipt {
	all := ofProject(filepath.Dir(r.Dir), resolved(r.Project))
	for _, o := range all {
		o.from = r.from
	}
	return all[1+slices.IndexFunc(all, func(o *Receipt) bool { return o.ID == r.ID }):]
}

// Earlier returns the nearest of the project's last few receipts before r that has a wanted change, or nil.
func (r *Receipt) Earlier(wanted func(Change) bool) *Receipt {
	all := r.Before()
	for _, earlier := range all[:min(len(all), 10)] {
		if changes, _ := earlier.Changes(); earlier.Source == "" && slices.ContainsFunc(changes, wanted) {
			return earlier
		}
	}
	return nil
}

// Changed reports whether the sandbox changed something or holds a change, even
// one that has since been undone or applied. What `git status` writes does not count.
func (r *Receipt) Changed() (bool, error) {
	if undos, _, _ := r.Undos(); len(undos) > 0 { // A held change that was undone is no longer among its changes.
		return true, nil
	}
	changes, err := r.Changes()
	return slices.ContainsFunc(changes, func(c Change) bool { return !c.refreshesIndex() && c.Lender == "" }), err
}

func (c Change) refreshesIndex() bool {
	return c.InGit() && c.Kind == Modified && path.Base(c.Path) == "index"
}
