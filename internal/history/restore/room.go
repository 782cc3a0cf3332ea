package restore

import (
	"os"
	"slices"

	"github.com/jetable/jetable/internal/history/journal"
)

// A full disk is when undo is needed. It then gives up, in this order: the store's reserve,
// being able to take back the removal of what the sandbox made, and replacing a file in one step.
// It never gives up what is the user's.

// prepare tells the journal what is about to change, and sees whether the disk has room.
func (p *putter) prepare(targets []*target, moves map[*target]*target) {
	usersOwn := map[*journal.Body]bool{}
	for _, h := range p.record.Paths {
		for _, e := range h.Entries {
			usersOwn[e.Before.Body] = true
		}
	}
	stored := map[*target]*journal.Body{}
	needed := int64(1 << 20)
	for _, t := range targets {
		// What goes unrecorded could not be taken back by the next undo, so that must be an undo itself.
		undoes := p.urgent && t.reversal != nil && len(t.reversal.work.On) == 0
		t.expendable = undoes && !t.now.IsFile()
		if t.err != nil || !t.changed {
			continue
		}
		if t.want.Exists && moves[t] == nil {
			needed += t.want.Size + 4096
		}
		if h := p.record.Paths[t.recorded]; h != nil && t.now.IsFile() {
			switch last := h.Last(false); {
			case last == nil || !last.Explains(t.now):
			case last.After.Unread() || !last.After.SameContent(t.now):
				t.unsaved = true
				t.expendable = undoes && last.Source.Author == journal.Sandbox && !usersOwn[last.After.Body]
			default:
				t.expendable, stored[t] = undoes, last.After.Body
			}
		}
	}
	p.cramped = p.folder.Free() < needed
	if !slices.ContainsFunc(targets, func(t *target) bool { return t.err == nil && t.changed }) {
		return
	}
	carried := sourcesOf(moves)
	for _, t := range targets {
		if t.err != nil || !t.changed && !t.now.IsDir() || p.cramped && stored[t] == nil {
			continue
		}
		body := stored[t]
		if body == nil && (carried[t] || t.want.Body == t.now.Body) {
			body = &journal.Body{} // It is not at risk.
		}
		if info, err := p.folder.Lstat(t.path); err == nil && (!info.IsFile() || info.Changed.Equal(t.now.Changed)) {
			p.j.Expect(t.path, info, body)
		}
	}
}

// sparing lets a step go on where the disk has no room to record it, if nothing of the user's is at stake.
func (p *putter) sparing(step func(*target) error) func(*target) error {
	return func(t *target) error {
		if !t.expendable {
			return step(t)
		}
		lost, err := p.j.Careless(func() error { return step(t) })
		t.lost = t.lost || lost && t.changed
		return err
	}
}

// makeRoom removes first the files that are only to go, on a disk that may lack a block for a folder to move others back to.
func (p *putter) makeRoom(targets []*target, moves map[*target]*target) {
	carried := sourcesOf(moves)
	each(slices.All(targets), p.sparing(func(t *target) error {
		if !p.cramped || !t.now.IsFile() || carried[t] {
			return nil
		}
		return p.clear(t)
	}))
}

func sourcesOf(moves map[*target]*target) map[*target]bool {
	sources := map[*target]bool{}
	for _, from := range moves {
		sources[from] = true
	}
	return sources
}

// retry makes what there was no room for, now that the others have given up theirs. The disk may have filled meanwhile.
func (p *putter) retry(targets []*target) {
	var again []*target
	for _, t := range targets {
		if p.urgent && journal.IsFull(t.err) && t.changed && !t.want.Unread() && t.reversal != nil {
			if now, err := p.folder.Lstat(t.path); err == nil && now.Same(t.now.Info) {
				t.err, again = nil, append(again, t)
			}
		}
	}
	if len(again) > 0 {
		p.j.Store().Release()
		each(slices.Backward(again), p.sparing(p.clear))
		each(slices.All(again), p.sparing(p.make))
	}
}

// discards reports whether what is at t goes unsaved, to make room.
func (p *putter) discards(t *target) bool {
	return p.cramped && t.expendable && t.unsaved && t.now.IsFile() && t.want.Body != t.now.Body
}

// squeeze makes a file for which there is no room beside the one that it replaces. full is the error that said so.
func (p *putter) squeeze(t *target, full error) error {
	if t.reversal == nil || !t.want.IsFile() {
		return full
	}
	if whole := t.want.Whole(); whole != "" {
		if _, err := os.Lstat(whole); err == nil {
			err := p.j.Write(t.path, func() error { return p.folder.MoveIn(whole, t.path) })
			if err == nil {
				return p.j.SetAttr(t.path, func() error { return p.setAttributes(t.path, t) })
			}
		}
	}
	// The sandbox's other names for it have gone by now.
	if now, _ := p.folder.Lstat(t.path); !now.IsFile() || now.Links > 1 || (t.want.Size+4095)/4096*4096 > now.DiskSize+p.folder.Free() {
		return full
	}
	return p.rewrite(t)
}
