package share

import "github.com/jetable/jetable/internal/wire/fsproto"

const (
	maxAhead     = 8192     // entries sent unasked with one listing
	maxAheadSize = 64 << 10 // of a folder that is sent unasked
	listingChunk = 128 << 10
)

// list sends the listing of a folder, and then of folders below it, nearest
// first, until about ahead more entries have gone. Only names and attributes go
// unasked, so a file that the receipt calls read is one that the guest asked for.
func (f *folder) list(at *spot, ahead int64) error {
	queue, _, err := f.sendListing(at, nil)
	for ahead = min(ahead, maxAhead); err == nil && ahead > 0 && len(queue) > 0 && !f.Uncached; {
		path := queue[0]
		queue = queue[1:]
		if f.watchOf(path) != nil {
			continue
		}
		if next, err := f.find(path); err == nil {
			var sent int
			queue, sent, _ = f.sendListing(next, queue) // the guest will hear of a fault when it asks
			ahead -= int64(sent + 1)
			next.close()
		}
	}
	return err
}

// sendListing sends one folder's entries and starts to watch it. It adds the
// subfolders that a walk is likely to want to queue.
func (f *folder) sendListing(at *spot, queue []string) (_ []string, sent int, err error) {
	f.followIndex(at.path, false)
	l, err := f.openListing(at)
	if err != nil {
		return queue, 0, err
	}
	defer l.close()
	m := fsproto.Message{Kind: fsproto.Listing, Folder: f.number, Path: at.path}
	if m.Attr, err = f.attr(at); err != nil {
		return queue, 0, err
	}
	w := f.startWatch(l) // first, so that no change falls between the listing and the watch
	var chunks [][]byte
	hidden, err := l.each(func(child *spot) error {
		attr, err := f.attr(child)
		if err != nil {
			return err
		}
		if len(m.Data) > listingChunk {
			chunks, m.Data = append(chunks, m.Data), nil
		}
		m.Data = fsproto.AppendEntry(m.Data, child.name, &attr)
		sent++
		if w != nil {
			w.seen[child.name] = foreignStamp(&attr)
		}
		if attr.IsDir() && attr.Size <= maxAheadSize && child.name != ".git" && child.name != "node_modules" {
			queue = append(queue, child.path)
		}
		return nil
	})
	if err != nil {
		f.server.watcher.drop(w)
		return queue, 0, err
	}
	chunks = append(chunks, m.Data)
	for i, chunk := range chunks {
		m.Data, m.Flags = chunk, 0
		if i < len(chunks)-1 {
			m.Flags |= fsproto.More
		}
		if hidden {
			m.Flags |= fsproto.Partial
		}
		f.server.out.send(&m)
	}
	if w != nil {
		w.partial = hidden
	}
	return queue, sent, nil
}
