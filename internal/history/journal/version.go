package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Version is what a path holds, or once held.
type Version struct {
	nofollow.Info
	// Attrs is nil where they were not recorded.
	Attrs nofollow.Attrs
	// Body is a regular file's content.
	Body *Body
}

// A Body says where a content is. One that is unread was never at risk, or was too large to store.
// The versions that are known to have one unread content share its Body.
type Body struct {
	sum   content.Sum // zero until it is needed, unless it is stored
	store *content.Store
	// saved is a file of jetable's own that has it, and open opens any other.
	saved string
	open  func() (content.Reader, error)
	// merged says that it was put together from lines of several.
	merged bool
}

// ErrUnread means that a version's content was never stored.
var ErrUnread = errors.New("its content was not stored")

// Stored returns the Body of a content that store has. It is unread if there is no sum.
func Stored(store *content.Store, sum content.Sum) *Body {
	if sum.IsZero() {
		return &Body{}
	}
	return &Body{sum: sum, store: store}
}

// Saved returns the Body that a file of jetable's own holds.
func Saved(path string) *Body { return &Body{saved: path} }

// Live returns what is at a path of a folder, where info was found. It is read when it is needed.
func Live(folder *nofollow.Folder, name string, info nofollow.Info) Version {
	return Opening(info, func() (*os.File, error) { return openToRead(folder, name, info.Mode) })
}

// Opening returns a version whose content, if it has any, is in the file that open returns.
func Opening(info nofollow.Info, open func() (*os.File, error)) Version {
	if !info.IsFile() {
		return Version{Info: info}
	}
	return Version{Info: info, Body: &Body{open: func() (content.Reader, error) {
		f, err := open()
		return content.File{File: f}, err
	}}}
}

// Text returns a version of a regular file with that content.
func Text(info nofollow.Info, text string) Version {
	info.Size = int64(len(text))
	return Version{Info: info, Body: &Body{open: func() (content.Reader, error) { return content.Bytes([]byte(text)), nil }}}
}

// openToRead also opens a file that its owner may not read.
func openToRead(folder *nofollow.Folder, name string, mode fs.FileMode) (*os.File, error) {
	file, err := folder.OpenFile(name, os.O_RDONLY)
	if errors.Is(err, fs.ErrPermission) && mode&0o400 == 0 && folder.Chmod(name, mode|0o400) == nil {
		file, err = folder.OpenFile(name, os.O_RDONLY)
		_ = folder.Chmod(name, mode)
	}
	return file, err
}

// OpenSaved is openToRead for a file of jetable's own, which may have the mode that the guest or the user gave it.
func OpenSaved(path string) (*os.File, error) {
	f, err := os.Open(path)
	if !errors.Is(err, fs.ErrPermission) {
		return f, err
	}
	if info, statErr := os.Lstat(path); statErr == nil && os.Chmod(path, 0o400) == nil {
		f, err = os.Open(path)
		_ = os.Chmod(path, info.Mode())
	}
	return f, err
}

// Unread reports whether v is a regular file whose content cannot be opened.
func (v Version) Unread() bool {
	return v.IsFile() && (v.Body == nil || v.Body.unread())
}

func (b *Body) unread() bool { return b.store == nil && b.saved == "" && b.open == nil }

// Merged reports whether v's content came of a merge.
func (v Version) Merged() bool { return v.Body != nil && v.Body.merged }

// Open opens a regular file's content.
func (v Version) Open() (content.Reader, error) {
	switch b := v.Body; {
	case b == nil || v.Unread():
		return nil, ErrUnread
	case b.store != nil:
		return b.store.Open(b.sum, v.Size)
	case b.saved != "":
		f, err := OpenSaved(b.saved)
		return content.File{File: f}, err
	default:
		return b.open()
	}
}

// CopyTo fills an empty file with a regular file's content.
func (v Version) CopyTo(to *os.File) error {
	from, err := v.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	return content.Copy(to, from, v.Size)
}

// Bytes returns the first limit bytes of a regular file, or a symlink's target.
func (v Version) Bytes(limit int64) ([]byte, error) {
	if !v.IsFile() {
		return []byte(v.Target), nil
	}
	r, err := v.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, min(v.Size, limit))
	_, err = io.ReadFull(io.NewSectionReader(r, 0, v.Size), data)
	return data, err
}

// Sum returns a regular file's sum, which it may have to work out. It is zero if the file cannot be read.
func (v Version) Sum() content.Sum {
	if v.Body == nil {
		return content.Sum{}
	}
	if v.Body.sum.IsZero() {
		if r, err := v.Open(); err == nil {
			if sum, err := content.SumOf(r, v.Size); err == nil {
				v.Body.sum = sum
			}
			_ = r.Close()
		}
	}
	return v.Body.sum
}

// Keep stores the content, unless it is stored, and returns the version that refers to that.
func (v Version) Keep(store *content.Store) (Version, error) {
	if !v.IsFile() || v.Unread() || v.Body.store == store {
		return v, nil
	}
	from, err := v.Open()
	if err != nil {
		return v, err
	}
	defer from.Close()
	sum, err := store.Put(from, v.Size)
	if err == nil {
		v.Body = Stored(store, sum)
	}
	return v, err
}

// Whole returns a file of jetable's own that may hold all of the content, or "".
func (v Version) Whole() string {
	if v.Body.store != nil {
		return v.Body.store.Yield(v.Body.sum)
	}
	return v.Body.saved
}

// SameContent reports whether two versions are known to differ at most in mode, time and attributes.
func (v Version) SameContent(o Version) bool {
	switch {
	case v.Exists != o.Exists || v.Mode.Type() != o.Mode.Type() || v.Target != o.Target:
		return false
	case !v.IsFile():
		return true
	case v.Size != o.Size:
		return false
	case v.Size == 0 || v.Body == o.Body && v.Body != nil:
		return true
	}
	return !v.Unread() && !o.Unread() && v.Sum() == o.Sum() && !v.Sum().IsZero()
}

// Same reports whether two versions are known to have one content and mode.
func (v Version) Same(o Version) bool { return v.Mode == o.Mode && v.SameContent(o) }

// foundIn is SameContent for a version that was found later. Size and time stand for a content that was not read.
func (v Version) foundIn(later Version) bool {
	unknown := v.IsFile() && later.IsFile() && (v.Unread() || later.Unread()) || v.IsSymlink() && later.IsSymlink() && v.Target == ""
	if unknown && v.Size == later.Size && v.ModTime.Equal(later.ModTime) {
		return true
	}
	return v.SameContent(later)
}

// Matches reports whether a version that was found later is v still.
func (v Version) Matches(later Version) bool { return v.Mode == later.Mode && v.foundIn(later) }
