package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
)

// maxHeld bounds the bytes of one folder's changes.
const maxHeld = 10e9

// A holder puts what a server says has changed in one folder into the receipt's held store.
type holder struct {
	store *held.Store
	// sent is the folder as the server got it, and fetched the changes that the store has.
	sent, fetched listing.Listing
	edits         []held.Edit
}

// fetchFolder holds all of a folder's new changes, or none. whole says that the server has no others.
func (t *Task) fetchFolder(s *Server, f share.Folder, paths *receipt.Selection) (whole bool, err error) {
	h, fetchedFile := &holder{}, t.listingFile(f.Host, "fetched")
	if h.sent, err = listing.Load(t.listingFile(f.Host, "sent")); err != nil {
		return false, err
	}
	if h.fetched, err = loadIfAny(fetchedFile); err != nil {
		return false, err
	}
	stream, err := s.link.Open(link.Request{Task: t.ID, Changes: f.Host})
	if err != nil {
		return false, err
	}
	defer stream.Close()
	changes, err := listing.Read(stream.In)
	if err != nil {
		return false, err
	}
	news := h.sent.With(changes).Since(h.sent.With(h.fetched), listing.Entry.Alike)
	if whole, err = t.sift(news, f, paths); err != nil || len(news) == 0 {
		return whole, err
	}

	if h.store, err = held.Open(t.Receipt.Dir, f.Host); err != nil {
		return false, err
	}
	defer h.store.Close()
	defer func() {
		if err != nil {
			h.discard()
		}
	}()
	all, err := h.hold(stream, news, t.room(h.fetched, news), s.Name)
	if err == nil && len(h.edits) > 0 {
		err = h.store.Commit(h.edits...)
	}
	if err != nil {
		return false, err
	}
	h.edits = nil
	return whole && all, h.fetched.Save(fetchedFile)
}

// sift takes out of news what the rules keep from a guest, and what the user did not ask for. whole is false if there was some of the latter.
func (t *Task) sift(news listing.Listing, f share.Folder, paths *receipt.Selection) (whole bool, err error) {
	rules, err := t.rules(f)
	if err != nil {
		return false, err
	}
	whole = true
	var refused []string
	for _, e := range news.Sorted() {
		switch {
		case isHidden(rules, e.Path):
			refused = append(refused, e.Path)
		case rules.Of(e.Path, pathrule.KindOf(e.Mode)) == pathrule.GuestOnly:
		case !paths.Has(f.Host, e.Path):
			whole = false
		default:
			continue
		}
		delete(news, e.Path)
	}
	if len(refused) > 0 {
		progress.Say(printable.Line("not taken from the server, since they are hidden from the sandbox: " + receipt.Some(refused)))
	}
	return whole, nil
}

// isHidden also looks at the folders above, which apply would make.
func isHidden(rules *pathrule.Set, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if rules.Hides(name) {
			return true
		}
	}
	return false
}

// room is how many bytes may be fetched. Apply copies them once more.
func (t *Task) room(fetched, news listing.Listing) int64 {
	room := int64(maxHeld)
	for name, e := range fetched {
		if _, replaced := news[name]; !replaced && e.IsFile() {
			room -= e.Size
		}
	}
	return min(room, disk.Free(t.Receipt.Dir)/2)
}

// hold stores a version of each path. all is false if a file could not be had.
func (h *holder) hold(stream *link.Stream, news listing.Listing, room int64, server string) (all bool, err error) {
	const entryCost = 4096 // what even an empty folder takes
	if room -= int64(len(news)) * entryCost; news.Bytes() > room {
		return false, fmt.Errorf("they are %s in %s, and the limit is %s, or half of the free disk; take some, as in `jetable apply -- src`",
			receipt.Bytes(news.Bytes()), receipt.Count(len(news), "file"), receipt.Bytes(maxHeld))
	}
	files := listing.Listing{}
	for _, e := range news.Sorted() {
		switch entry, _ := h.store.Get(e.Path); {
		case e.Alike(h.sent.At(e.Path)) && entry.Base.Matches(stampOf(h.sent.At(e.Path))): // it is back as it was, and was never applied
			h.edits = append(h.edits, held.Edit{Path: e.Path})
			delete(h.fetched, e.Path)
		case e.IsFile():
			files[e.Path] = e
		default:
			if err := h.add(e, nil); err != nil {
				return false, err
			}
		}
	}
	if err := files.Write(stream); err != nil {
		return false, err
	}
	g := &gauge{}
	if files.Bytes() > 1<<20 {
		g = beginGauge(fmt.Sprintf("fetching %s (%s) from %s", receipt.Count(len(files), "file"), receipt.Bytes(files.Bytes()), server))
	}
	defer g.end()
	got, err := listing.Receive(stream.In, files, room, func(e listing.Entry, fill func(io.Writer) (listing.Sum, error)) error {
		return h.add(e, func(w io.Writer) (listing.Sum, error) { return fill(io.MultiWriter(w, g)) })
	})
	return len(listing.Listing{}.With(got)) == len(files), err
}

// add makes the edit that holds e. Only its kind, permissions, content and a time that has passed are taken.
func (h *holder) add(e listing.Entry, fill func(io.Writer) (listing.Sum, error)) (err error) {
	entry := &held.Entry{Base: stampOf(h.sent.At(e.Path))}
	if e.Exists() {
		entry.Type = e.Mode.Type()
		if entry.Data, err = h.store.NewData(func(file string) error { return writeVersion(file, &e, fill) }); err != nil {
			return err
		}
	}
	h.edits, h.fetched[e.Path] = append(h.edits, held.Edit{Path: e.Path, Entry: entry}), e
	return nil
}

func writeVersion(file string, e *listing.Entry, fill func(io.Writer) (listing.Sum, error)) error {
	switch {
	case e.Mode.IsDir():
		return errors.Join(os.Mkdir(file, 0o700), os.Chmod(file, e.Mode.Perm()))
	case !e.IsFile():
		return os.Symlink(e.Target, file)
	}
	to, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	e.Sum, err = fill(to)
	if err := errors.Join(err, to.Chmod(e.Mode.Perm()), to.Close()); err != nil {
		return err
	}
	when := time.Unix(0, min(max(e.MTime, 1), time.Now().UnixNano()))
	return os.Chtimes(file, when, when)
}

// discard removes the versions of edits that were not committed.
func (h *holder) discard() {
	for _, edit := range h.edits {
		if edit.Entry != nil && !edit.Entry.Deleted() {
			_ = os.Remove(h.store.DataPath(edit.Entry.Data))
		}
	}
}

func stampOf(e listing.Entry) held.Stamp {
	if !e.Exists() {
		return held.Stamp{}
	}
	return held.Stamp{Present: true, Mode: e.Mode, Size: e.Size, MTime: e.MTime}
}

// Guarded returns the test of whether a change is one that any sandbox has held: a hook, a tool's settings, or what --hold names.
func (t *Task) Guarded() (func(held.Change) bool, error) {
	rules := map[string]*pathrule.Set{}
	for _, f := range t.Folders {
		var err error
		if rules[f.Host], err = t.rules(f); err != nil {
			return nil, err
		}
	}
	return func(c held.Change) bool {
		var modes []fs.FileMode
		if c.Base.Exists() {
			modes = append(modes, c.Base.Mode)
		}
		if version, err := nofollow.Lstat(c.Data); err == nil {
			modes = append(modes, version.Mode)
		} else if c.Data != "" { // a fetch has just replaced it
			return true
		}
		for _, mode := range modes {
			if rules[c.Root] == nil || rules[c.Root].Of(c.Path, pathrule.KindOf(mode)) != pathrule.Live {
				return true
			}
		}
		return false
	}, nil
}
