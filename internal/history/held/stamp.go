package held

import (
	"io/fs"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// MaxBase is the size of the largest file whose content is kept as the base of a held change.
const MaxBase = 32 << 20

// A Stamp is a state of a file. The zero Stamp means that there was no file.
type Stamp struct {
	Present bool        `json:"present,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Size    int64       `json:"size,omitempty"`
	MTime   int64       `json:"mtime,omitempty"` // in nanoseconds since 1970
	// Sum is set if the project's store has the content, and Target if a symlink's was noted.
	Sum    content.Sum    `json:"sum,omitzero"`
	Target disk.RawString `json:"target,omitzero"`
}

// StampOf returns a stamp that has no content.
func StampOf(info nofollow.Info) Stamp {
	if !info.Exists {
		return Stamp{}
	}
	return Stamp{Present: true, Mode: info.Mode, Size: info.Size, MTime: info.ModTime.UnixNano()}
}

// Keep returns the stamp of v, with its content if that can be stored.
func Keep(store *content.Store, v journal.Version) Stamp {
	s := StampOf(v.Info)
	if s.Target = disk.RawString(v.Target); v.IsFile() && v.Size <= MaxBase {
		if kept, err := v.Keep(store); err == nil {
			s.Sum = kept.Sum()
		}
	}
	return s
}

// Exists reports whether there was a file.
func (s Stamp) Exists() bool { return s.Present }

// Matches reports whether both stamps look like the same state. A folder's size and
// time follow its entries, which have stamps of their own, and do not count.
func (s Stamp) Matches(other Stamp) bool {
	return s.Present == other.Present && s.Mode == other.Mode && (s.Mode.IsDir() || s.Size == other.Size && s.MTime == other.MTime)
}

// Version returns the state, with what store has of it.
func (s Stamp) Version(store *content.Store) journal.Version {
	if !s.Present {
		return journal.Version{}
	}
	v := journal.Version{Info: nofollow.Info{Exists: true, Mode: s.Mode, Size: s.Size, ModTime: time.Unix(0, s.MTime), Target: string(s.Target)}}
	if v.IsFile() {
		v.Body = journal.Stored(store, s.Sum)
	}
	return v
}

// Is reports whether now is that state still: by its content, if the stamp has that.
func (s Stamp) Is(store *content.Store, now journal.Version) bool {
	if s.Sum.IsZero() && s.Target == "" {
		return s.Matches(StampOf(now.Info))
	}
	return s.Version(store).Same(now)
}
