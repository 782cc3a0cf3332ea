// Package listing describes the files of a folder, so that two computers can
// find what differs between their copies, and send only that.
//
// A listing that is read may come from a hostile server: it is bounded, and no
// path in it leaves its folder. A folder that is scanned may have been written
// by a guest: no link in it is followed.
package listing

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"maps"
	"slices"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Sum identifies a file's content, or a whole listing.
type Sum [sha256.Size]byte

// String writes it in hexadecimal.
func (s Sum) String() string { return hex.EncodeToString(s[:]) }

// Gone is the Mode of an entry which says that nothing is at its path.
const Gone = fs.ModeIrregular

// An Entry is a regular file, a folder or a symbolic link.
type Entry struct {
	// Path is relative, with slashes.
	Path string
	Mode fs.FileMode
	// Size, and MTime in nanoseconds since 1970, are zero for a folder.
	Size, MTime int64
	Target      string
	Sum         Sum

	// seen is the file's change time when Sum was taken, or zero. It means something on one computer only.
	seen int64
}

// Of describes what is at a path, without its Sum. Anything but the three kinds is Gone.
func Of(path string, info nofollow.Info) Entry {
	switch {
	case info.IsDir():
		return Entry{Path: path, Mode: info.Mode}
	case info.IsFile(), info.IsSymlink():
		return Entry{Path: path, Mode: info.Mode, Size: info.Size, MTime: info.ModTime.UnixNano(), Target: info.Target}
	}
	return Entry{Path: path, Mode: Gone}
}

// Exists reports whether something is at the path.
func (e Entry) Exists() bool { return e.Mode != Gone }

// IsFile reports whether it is a regular file.
func (e Entry) IsFile() bool { return e.Mode.IsRegular() }

// Alike reports whether both have the same kind, permissions and content. A new time alone is no change.
func (e Entry) Alike(o Entry) bool {
	samePermissions := e.Mode.Perm() == o.Mode.Perm() || e.Mode.Type() == fs.ModeSymlink
	return e.Mode.Type() == o.Mode.Type() && samePermissions && e.Sum == o.Sum && e.Target == o.Target
}

// Equal is Alike, with the same time too.
func (e Entry) Equal(o Entry) bool {
	e.seen, o.seen = 0, 0
	return e == o
}

// A Listing has entries by their paths.
type Listing map[string]Entry

// At returns the entry of a path, which is Gone if there is none.
func (l Listing) At(path string) Entry {
	if e, ok := l[path]; ok {
		return e
	}
	return Entry{Path: path, Mode: Gone}
}

// Sorted returns the entries, each folder before what is in it.
func (l Listing) Sorted() []Entry {
	entries := make([]Entry, 0, len(l))
	for _, path := range slices.Sorted(maps.Keys(l)) {
		entries = append(entries, l[path])
	}
	return entries
}

// Since returns what makes old into l, where same says which entries need no change.
func (l Listing) Since(old Listing, same func(a, b Entry) bool) Listing {
	changes := Listing{}
	for _, side := range []Listing{l, old} {
		for path := range side {
			if e := l.At(path); !same(e, old.At(path)) {
				changes[path] = e
			}
		}
	}
	return changes
}

// With returns l with the changes made.
func (l Listing) With(changes Listing) Listing {
	next := make(Listing, len(l))
	maps.Copy(next, l)
	for path, e := range changes {
		if next[path] = e; !e.Exists() {
			delete(next, path)
		}
	}
	return next
}

// Bytes adds up the sizes of the files.
func (l Listing) Bytes() (total int64) {
	for _, e := range l {
		if e.IsFile() {
			total += e.Size
		}
	}
	return total
}

// Sum is the same for Equal listings.
func (l Listing) Sum() Sum {
	hash := sha256.New()
	_ = l.Write(hash)
	return Sum(hash.Sum(nil))
}
