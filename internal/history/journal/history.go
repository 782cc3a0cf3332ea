package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Mark is a moment in a journal's history: nanoseconds since 1970. Zero is the beginning.
type Mark int64

// Time returns the moment as a time.
func (m Mark) Time() time.Time { return time.Unix(0, int64(m)) }

// A Version is what a path once held.
type Version struct {
	nofollow.Info
	// Saved names the copy of a regular file's content. It is empty when only
	// the file's mode or time was changed.
	Saved string
}

// Open opens the saved content.
func (v Version) Open() (*os.File, error) {
	f, err := os.Open(v.Saved)
	if !errors.Is(err, fs.ErrPermission) {
		return f, err
	}
	// A link has the mode of the deleted file, which may not have been readable.
	if info, statErr := os.Lstat(v.Saved); statErr == nil && os.Chmod(v.Saved, 0o400) == nil {
		f, err = os.Open(v.Saved)
		_ = os.Chmod(v.Saved, info.Mode())
	}
	return f, err
}

// A Change is all that was done to one path.
type Change struct {
	Path string
	// Time is when the path was first changed.
	Time Mark
	// Before is what to go back to: the last version that someone else made.
	Before Version
	// Original is set when someone else changed the path between two of the
	// journal's changes. It is what was there before the first.
	Original *Version
	// Left is what the last operation left, without a symlink's target.
	Left nofollow.Info
	// CutOff is when an operation began that has not been seen to end. Left then means nothing.
	CutOff time.Time
}

// First returns what the path held before any change.
func (c Change) First() Version {
	if c.Original != nil {
		return *c.Original
	}
	return c.Before
}

// longestOperation is how long after its start an operation may still touch a file.
const longestOperation = 5 * time.Second

// Explains reports whether now is the journalled writer's doing, and not a later edit.
func (c Change) Explains(now nofollow.Info) bool {
	if c.CutOff.IsZero() {
		return c.Left.Same(now)
	}
	return !now.Exists || now.IsDir() || now.Changed.Before(c.CutOff.Add(longestOperation))
}

// Changes returns, sorted by path, what the journals in dirs say was done
// after since. They must be journals of one folder, and may be in use.
// Paths that were created and removed again are left out.
func Changes(since Mark, dirs ...string) ([]Change, error) {
	var steps []Change
	for _, dir := range dirs {
		if _, err := Folder(dir); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		more, _, err := readSteps(dir)
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	steps = slices.DeleteFunc(steps, func(s Change) bool { return s.Time <= since })
	slices.SortFunc(steps, func(a, b Change) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Time, b.Time)) })

	var changes []Change
	for _, step := range steps {
		if n := len(changes); n > 0 && changes[n-1].Path == step.Path {
			changes[n-1].extend(step)
		} else {
			changes = append(changes, step)
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return !c.First().Exists && !c.Before.Exists && !c.Left.Exists && c.CutOff.IsZero()
	}), nil
}

// extend adds a later step on the same path.
func (c *Change) extend(step Change) {
	switch {
	case !c.Explains(step.Before.Info):
		first := c.First()
		c.Original, c.Before = &first, step.Before
	case c.Before.IsFile() && c.Before.Saved == "":
		// The content outlived the earlier steps, so this one's copy is of it.
		c.Before.Saved = step.Before.Saved
	}
	c.Left, c.CutOff = step.Left, step.CutOff
}
