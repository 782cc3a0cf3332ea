package journal

import (
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// Hashing is kept off the path of a write. But if the user edits a file before
// its step has ended, it no longer shows what the sandbox left. So the writes
// are also copied to a spool, from which that version can be put together.

// A file is what the journal knows of one, under any of its names.
type file struct {
	// found says that the writer did not make it, and owed that the reserve has room for it.
	found, owed bool
	// These are as they were last seen.
	mode             fs.FileMode
	size             int64
	modTime, changed time.Time

	state knowledge
	// sum and stored are of the content before the edits.
	sum    content.Sum
	stored int64
	edits  []edit
	logged int64 // bytes of edits
}

type knowledge uint8

const (
	unread   knowledge = iota // the content is only in the folder, and must be saved before it changes
	spooled                   // it is sum's, and then the edits
	unlogged                  // it is this step's own work, and only in the folder
)

// An edit wrote length bytes, which are at spot in the spool. With no length it set the size to offset.
type edit struct{ offset, length, spot int64 }

// The bounds of what is spooled, for each file and in all.
const (
	maxEdits   = 1 << 10
	maxLogged  = 32 << 20
	maxSpooled = 256 << 20
)

func newFile(info nofollow.Info) *file {
	f := &file{}
	if f.see(info); info.IsFile() && info.Size == 0 {
		f.know(content.Empty)
	}
	return f
}

func (f *file) see(info nofollow.Info) {
	f.mode, f.size, f.modTime, f.changed = info.Mode, info.Size, info.ModTime, info.Changed
}

func (f *file) know(sum content.Sum) {
	f.state, f.sum, f.stored, f.edits, f.logged = spooled, sum, f.size, nil, 0
}

func (f *file) unlog() { f.state, f.edits = unlogged, nil }

// known returns the sum of the content, if that is stored as it is.
func (f *file) known() content.Sum {
	if f == nil || f.state != spooled || len(f.edits) > 0 {
		return content.Sum{}
	}
	return f.sum
}

// moved reports whether info may be the file, after a rename or a link.
func (f *file) moved(info nofollow.Info) bool {
	return f != nil && f.mode == info.Mode && (info.IsDir() || f.size == info.Size && f.modTime.Equal(info.ModTime))
}

// untouched reports whether nobody has changed the file since it was last seen. No program can set the time that it goes by.
func (f *file) untouched(info nofollow.Info) bool {
	return f.moved(info) && (info.IsDir() || f.changed.Equal(info.Changed))
}

// An Edit is one change to a file's content.
type Edit struct {
	// Offset is where Data goes or, if Resize is set, the new size.
	Offset         int64
	Data           []byte
	Append, Resize bool
}

// apply notes an edit that has been made, and returns the size that it leaves.
func (f *file) apply(e Edit, to *spool) int64 {
	if e.Append {
		e.Offset = f.size
	}
	size := e.Offset
	if !e.Resize {
		if size = max(f.size, e.Offset+int64(len(e.Data))); len(e.Data) == 0 {
			return f.size
		}
	}
	switch f.logged += int64(len(e.Data)); {
	case size == 0:
		f.size = 0
		f.know(content.Empty)
	case f.state != spooled || f.logged > maxLogged || len(f.edits) == maxEdits:
		f.unlog()
	default:
		next := edit{offset: e.Offset, length: int64(len(e.Data))}
		var ok bool
		if next.spot, ok = to.add(e.Data); !ok {
			f.unlog()
		} else if n := len(f.edits) - 1; n >= 0 && f.edits[n].continuedBy(next) {
			f.edits[n].length += next.length
		} else {
			f.edits = append(f.edits, next)
		}
	}
	return size
}

func (e edit) continuedBy(next edit) bool {
	return e.length > 0 && next.length > 0 && e.offset+e.length == next.offset && e.spot+e.length == next.spot
}

// edited reads a file's content as its edits left it.
type edited struct {
	*file
	base  content.Source
	spool *spool
}

func (e edited) ReadAt(into []byte, offset int64) (int, error) {
	from := into[:max(0, min(int64(len(into)), e.stored-offset))]
	if n, err := e.base.ReadAt(from, offset); n < len(from) {
		return 0, err
	}
	clear(into[len(from):])
	for _, d := range e.edits {
		start, end := max(d.offset-offset, 0), int64(len(into))
		if d.length == 0 {
			clear(into[min(start, end):])
		} else if end = min(end, d.offset+d.length-offset); start < end {
			if err := e.spool.read(into[start:end], d.spot+offset+start-d.offset); err != nil {
				return 0, err
			}
		}
	}
	return len(into), nil
}

func (e edited) NextData(offset int64) int64 {
	next := max(e.size, offset)
	if at := e.base.NextData(offset); at < e.stored {
		next = min(next, at)
	}
	for _, d := range e.edits {
		if d.length > 0 && d.offset+d.length > offset {
			next = min(next, max(d.offset, offset))
		}
	}
	return next
}

// A spool is bytes in a file that has no name, after those in memory have grown too many.
type spool struct {
	dir     string
	file    *os.File
	written int64
	recent  []byte
}

const spoolBuffer = 256 << 10

// add reports false when there is no room.
func (s *spool) add(data []byte) (spot int64, ok bool) {
	if len(s.recent)+len(data) > spoolBuffer && (s.written >= maxSpooled || s.flush() != nil) {
		return 0, false
	}
	spot, s.recent = s.written+int64(len(s.recent)), append(s.recent, data...)
	return spot, true
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "spool-*"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name())
	}
	if s.written%(16<<20) < int64(len(s.recent)) || s.written == 0 {
		if disk.Free(s.dir) < roomToSpare {
			return io.ErrShortWrite
		}
	}
	if _, err := s.file.WriteAt(s.recent, s.written); err != nil {
		return err
	}
	s.written, s.recent = s.written+int64(len(s.recent)), s.recent[:0]
	return nil
}

func (s *spool) read(into []byte, spot int64) error {
	n := max(0, min(int64(len(into)), s.written-spot))
	if n > 0 {
		if _, err := s.file.ReadAt(into[:n], spot); err != nil {
			return err
		}
	}
	if n < int64(len(into)) {
		copy(into[n:], s.recent[spot+n-s.written:])
	}
	return nil
}

func (s *spool) close() (err error) {
	if s.file != nil {
		err = s.file.Close()
	}
	*s = spool{dir: s.dir}
	return err
}
