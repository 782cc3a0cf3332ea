package jetable

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/patch"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/remote"
	"github.com/jetable/jetable/internal/sandbox"
)

// A Receipt is the record of what a sandbox read, changed and reached. It outlives the sandbox.
// Report, Turns, Diff and Apply first fetch what is new from the sandbox's server, if it has one.
// Paths are absolute, or relative to the project, and may be globs. No path means all.
type Receipt struct {
	inner *receipt.Receipt
	dirs  dirs.Dirs
}

// A Report is a receipt added up. Its JSON is that of `jetable receipt --json`. Its names and texts may come from the sandbox.
type Report = receipt.Report

// OpenReceipt returns a receipt of the user's own Home.
func OpenReceipt(id string) (*Receipt, error) { return Home{}.OpenReceipt(id) }

// OpenReceipt finds a receipt by its ID, the start of one, or its sandbox's name.
func (h Home) OpenReceipt(id string) (*Receipt, error) {
	d, err := h.dirs()
	if err != nil {
		return nil, err
	}
	r, err := receipt.Find(d.Receipts(), id)
	if err != nil {
		return nil, err
	}
	return &Receipt{r, d}, nil
}

// ID is what the jetable command knows it by.
func (r *Receipt) ID() string { return r.inner.ID }

func (r *Receipt) pick(paths []string) *receipt.Selection {
	return r.inner.Select(r.inner.Project, paths)
}

func (r *Receipt) host() sandbox.Recorder {
	return remote.Choose(sandbox.User{Dirs: r.dirs}, r.inner.On)
}

func (r *Receipt) fetch(ctx context.Context, paths []string) error {
	host := r.host()
	defer host.Close()
	return host.Fetch(ctx, r.inner, r.pick(paths))
}

// Report adds the receipt up.
func (r *Receipt) Report(ctx context.Context) (*Report, error) {
	if err := r.fetch(ctx, nil); err != nil {
		return nil, err
	}
	return r.inner.FullReport()
}

// A Turn is one prompt to an agent and what followed, one command, or one try of a job. Its texts may come from the sandbox.
type Turn = receipt.Turn

// Turns lists the turns, as `jetable turns` does.
func (r *Receipt) Turns(ctx context.Context) ([]Turn, error) {
	if err := r.fetch(ctx, nil); err != nil {
		return nil, err
	}
	return r.inner.Story()
}

// Diff writes how the sandbox changed files, and the changes that it holds, as `jetable diff` does.
func (r *Receipt) Diff(ctx context.Context, w io.Writer, paths ...string) error {
	return r.DiffTurns(ctx, w, nil, paths...)
}

// DiffTurns is Diff for what some turns did, or for all if none is given.
func (r *Receipt) DiffTurns(ctx context.Context, w io.Writer, turns []int, paths ...string) error {
	if err := r.fetch(ctx, paths); err != nil {
		return err
	}
	during, err := r.during(turns)
	if err != nil {
		return err
	}
	if err := remote.NoteShown(ctx, r.inner, r.pick(paths), during...); err != nil {
		return err
	}
	changes, _, err := patch.Select(r.inner, r.pick(paths), false, false, during...)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	printer := patch.Printer{Out: out}
	for _, c := range changes {
		printer.Print(patch.Of(c))
	}
	return out.Flush()
}

func (r *Receipt) during(turns []int) ([]journal.Span, error) {
	if len(turns) == 0 {
		return nil, nil
	}
	var numbers []string
	for _, n := range turns {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return r.inner.During(strings.Join(numbers, ","))
}

// A Scope limits or widens Apply, Undo and Redo, as their commands' arguments do.
type Scope struct {
	Paths []string
	// Turns limits Undo to what those turns did.
	Turns []int
	// Force also overwrites what someone else has changed.
	Force bool
	// Held has Apply also take, from a server, hooks, tools' settings and what --hold names.
	Held bool
}

// Apply takes the changes that the sandbox held.
func (r *Receipt) Apply(ctx context.Context, s Scope) (Result, error) {
	if err := r.fetch(ctx, s.Paths); err != nil {
		return Result{}, err
	}
	var guarded []string
	result, err := r.change(s, func(r *receipt.Receipt, options restore.Options) (done restore.Result, err error) {
		done, guarded, err = remote.Apply(r, options, s.Held)
		return done, err
	})
	for _, path := range guarded {
		result.Kept = append(result.Kept, Problem{path, "programs on this computer may take orders from it; read it with Diff, and then give Held"})
	}
	return result, err
}

// Undo takes back the sandbox's changes to your files, and what was applied from it.
func (r *Receipt) Undo(s Scope) (Result, error) {
	if len(s.Turns) > 0 {
		if err := r.fetch(context.Background(), s.Paths); err != nil {
			return Result{}, err
		}
	}
	return r.change(s, restore.Undo)
}

// Redo takes back the last Undo or Rewind. Unless it is given paths, the machine comes back too.
func (r *Receipt) Redo(s Scope) (Result, error) {
	host := r.host()
	defer host.Close()
	return r.change(s, func(r *receipt.Receipt, options restore.Options) (restore.Result, error) {
		out, err := sandbox.Redo(context.Background(), host, r, options)
		return out.Files, err
	})
}

// Rewind goes to the end of a turn, as `jetable rewind` does. Files and conversation always go
// there, and machine reports whether the memory and the disk have too.
func (r *Receipt) Rewind(ctx context.Context, turn int) (files Result, machine bool, err error) {
	host := r.host()
	defer host.Close()
	out, err := host.Rewind(ctx, r.inner, sandbox.Rewind{Turn: turn})
	files, err = resultOf(out.Files, err)
	return files, out.Undo != "", err
}

func (r *Receipt) change(s Scope, do func(*receipt.Receipt, restore.Options) (restore.Result, error)) (Result, error) {
	during, err := r.during(s.Turns)
	if err != nil {
		return Result{}, err
	}
	paths, here := r.pick(s.Paths), remote.Choose(sandbox.User{Dirs: r.dirs}, "")
	_ = here.Fetch(context.Background(), r.inner, nil)
	defer here.Fetch(context.Background(), r.inner, nil) //nolint:errcheck // It only asks a running sandbox to look.
	done, err := do(r.inner, restore.Options{Paths: paths, During: during, Force: s.Force})
	if unused := paths.Unused(); err == nil && len(unused) > 0 {
		err = fmt.Errorf("receipt %s has no such change to %s", r.inner.ID, receipt.Some(unused))
	}
	return resultOf(done, err)
}

// A Result says what happened to each of your files. If any has Failed, there is an error too.
type Result struct {
	Done []string
	// Kept were left alone on purpose, as when you have changed them too.
	Kept, Failed []Problem
	// Branches have the commits that Apply has left for you to merge, since you have used git too.
	Branches []Branch
}

// A Branch is named as git takes it in the folder Dir, which is absolute or relative to the project.
type Branch struct{ Name, Dir string }

// A Problem is a path that was not changed, and why.
type Problem struct{ Path, Reason string }

func resultOf(done restore.Result, err error) (Result, error) {
	result := Result{Done: done.Done}
	for _, b := range done.Branches {
		result.Branches = append(result.Branches, Branch(b))
	}
	for _, p := range done.Kept {
		result.Kept = append(result.Kept, Problem{p.Path, p.Reason})
	}
	for _, p := range done.Failed {
		result.Failed = append(result.Failed, Problem{p.Path, p.Reason})
		err = cmp.Or(err, fmt.Errorf("cannot change %q: %s", p.Path, p.Reason))
	}
	return result, err
}
