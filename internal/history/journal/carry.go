package journal

import (
	"bytes"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/merge"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// maxMerged is the size of the largest file whose lines are merged.
const maxMerged = 128 << 20

// Carry returns what now becomes when a plan is carried out, newest entry first, with all other edits kept.
// At a conflict it stops, and returns what it has come to, and the part of the plan that this stands for.
// Without byLine, any two changes to the content conflict.
func (p Plan) Carry(now Version, byLine bool) (result Version, done Plan) {
	for _, run := range slices.Backward(runs(p.Off)) {
		first, last := run[0], run[len(run)-1]
		if last.Explains(now) {
			for _, e := range slices.Backward(run) {
				now = arrive(e.After, e.Before, now)
			}
		} else if merged, ok := Merge(last.After, first.Before, now, byLine); ok && len(last.doubts) == 0 || ok && first.Before.Matches(now) {
			now = merged
		} else {
			return now, done
		}
		done.Off = p.Off[len(p.Off)-len(done.Off)-len(run):]
	}
	for _, run := range runs(p.On) {
		merged, ok := Merge(run[0].Before, run[len(run)-1].After, now, byLine)
		if !ok {
			return now, done
		}
		now, done.On = merged, append(done.On, run...)
	}
	return now, done
}

// runs joins the entries that follow one another with no edit in between.
func runs(entries []*Entry) (all [][]*Entry) {
	for i, e := range entries {
		if n := len(all) - 1; i > 0 && entries[i-1].Explains(e.Before) {
			all[n] = append(all[n], e)
		} else {
			all = append(all, []*Entry{e})
		}
	}
	return all
}

// Unbroken reports whether nobody else made an edit between any two of the entries.
func Unbroken(entries []*Entry) bool { return len(runs(entries)) <= 1 }

// arrive returns to, which now becomes since it is still from.
func arrive(from, to, now Version) Version {
	// After a crash, from may only be what was there at first, and now another file.
	sameFile := to.ID.Inode == now.ID.Inode && to.Size == now.Size
	if to.Unread() && now.IsFile() && (from.Body == to.Body && (sameFile || from.foundIn(now)) || sameFile && to.foundIn(now)) {
		to.Body = now.Body
	}
	if now.Exists && to.Exists {
		to.Attrs = mergeAttrs(from.Attrs, to.Attrs, now.Attrs)
	}
	return to
}

// Merge does to now what turned from into to, and reports false if the two changes conflict.
func Merge(from, to, now Version, byLine bool) (Version, bool) {
	switch {
	case from.Matches(now):
		return arrive(from, to, now), true
	case from.Same(to) || to.Matches(now):
		return now, true
	case !from.Exists || !to.Exists || !now.Exists || from.Mode.Type() != now.Mode.Type() || to.Mode.Type() != now.Mode.Type():
		return now, false
	}
	result := now
	switch {
	case from.SameContent(to) || to.foundIn(now):
	case from.foundIn(now):
		result = to
	case !byLine || !now.IsFile():
		return now, false
	default:
		data, ok := mergeLines(from, now, to)
		if !ok {
			return now, false
		}
		result.Size, result.ModTime = int64(len(data)), time.Now()
		result.Body = &Body{merged: true, open: func() (content.Reader, error) { return content.Bytes(data), nil }}
	}
	changed := from.Mode ^ to.Mode
	result.Mode, result.Attrs = now.Mode&^changed|to.Mode&changed, mergeAttrs(from.Attrs, to.Attrs, now.Attrs)
	if empowers(now, result) && !to.foundIn(result) {
		return now, false // The content may be the guest's.
	}
	return result, true
}

// empowers reports whether a program would gain rights beyond those of whoever runs it.
func empowers(now, next Version) bool {
	const capability = "security.capability"
	return next.IsFile() && (next.Mode&^now.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 || next.Attrs[capability] != nil && now.Attrs[capability] == nil)
}

func mergeLines(base, ours, theirs Version) ([]byte, bool) {
	var texts [3][]byte
	for i, v := range []Version{base, ours, theirs} {
		var err error
		if v.Size > maxMerged {
			return nil, false
		} else if texts[i], err = v.Bytes(maxMerged); err != nil {
			return nil, false
		}
	}
	return merge.Lines(texts[0], texts[1], texts[2])
}

// mergeAttrs keeps those that someone else has set or removed since from.
func mergeAttrs(from, to, now nofollow.Attrs) nofollow.Attrs {
	if to == nil {
		return now
	} else if from == nil || now == nil {
		return to
	}
	result := maps.Clone(to)
	for name := range from {
		if _, ok := now[name]; !ok {
			delete(result, name)
		}
	}
	for name, value := range now {
		if was, ok := from[name]; !ok || !bytes.Equal(was, value) {
			result[name] = value
		}
	}
	return result
}
