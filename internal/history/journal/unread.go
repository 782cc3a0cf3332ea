package journal

import "time"

// A stamp is how a file that nobody read is known, under whatever name.
type stamp struct {
	inode   uint64
	size    int64
	modTime time.Time
}

func stampOf(v *Version) stamp { return stamp{v.ID.Inode, v.Size, v.ModTime.UTC()} }

func timeless(v *Version) stamp { return stamp{inode: v.ID.Inode, size: v.Size} }

// joinUnread gives one Body to the versions of a file that nobody read, and fills it in if a later step had to save it.
func joinUnread(entries []*Entry) {
	// A guest can write a file and set its time back, so what it wrote is only joined with what came afterwards.
	moved, written := map[stamp]*Body{}, map[stamp]*Version{}
	find := func(v *Version) *Body {
		// Once it has been saved it may have been written, and no stamp that it ever had stands for it.
		for _, known := range []stamp{stampOf(v), timeless(v)} {
			if body := moved[known]; body != nil && body.unread() {
				return body
			}
		}
		if w := written[stampOf(v)]; w != nil && !v.Changed.Before(w.Changed) {
			delete(written, stampOf(v))
			return w.Body
		}
		return nil
	}
	join := func(v *Version) {
		if body := find(v); body != nil {
			v.Body = body
		}
		moved[stampOf(v)] = v.Body
	}
	for _, e := range entries {
		before, after := &e.Before, &e.After
		switch {
		case e.Held != nil:
			continue
		case before.Unread():
			if join(before); after.Unread() && !e.wrote && after.ID.Inode == before.ID.Inode && after.Size == before.Size {
				after.Body, moved[stampOf(after)] = before.Body, before.Body
			}
			if e.InDoubt() { // It may have been given another time.
				moved[timeless(before)] = before.Body
			}
		case before.IsFile():
			if body := find(before); body != nil {
				*body = *before.Body
			}
		}
		if after.Unread() && e.wrote {
			written[stampOf(after)] = after
		} else if after.Unread() {
			join(after)
		}
	}
}
