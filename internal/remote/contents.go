package remote

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jetable/jetable/internal/history/content"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
)

// small is the most that is not worth a spool file, or a gauge.
const small = 1 << 20

// An intake puts what one fetch needs into the project's store. It finds a content
// only by a sum that it took itself, so a server cannot make one stand for another.
type intake struct {
	store *content.Store
	// scratch is a path that it may use, and server the name to show.
	scratch, server string
	// room is how many more bytes it may take.
	room int64
	had  map[contentKey]content.Sum
	// linkMode is what a new symbolic link has on this computer.
	linkMode os.FileMode
}

type contentKey struct {
	sum  listing.Sum
	size int64
}

func newIntake(store *content.Store, scratch, server string, room int64) (*intake, error) {
	_ = os.Remove(scratch)
	if err := os.Symlink(".", scratch); err != nil {
		return nil, err
	}
	defer os.Remove(scratch)
	link, err := nofollow.Lstat(scratch)
	return &intake{store, scratch, server, room, map[contentKey]content.Sum{}, link.Mode}, err
}

func (in *intake) sum(e listing.Entry) content.Sum { return in.had[contentKey{e.Sum, e.Size}] }

func (in *intake) lacks(e listing.Entry) bool { return e.IsFile() && in.sum(e).IsZero() }

// keep stores the size bytes that fill writes, unless want is set and their sum is another.
func (in *intake) keep(size int64, want listing.Sum, fill func(io.Writer) (listing.Sum, error)) (err error) {
	var sum listing.Sum
	var from content.Reader
	if size <= small {
		var data bytes.Buffer
		sum, err = fill(&data)
		from = content.Bytes(data.Bytes())
	} else {
		spool, openErr := os.OpenFile(in.scratch, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if openErr != nil {
			return openErr
		}
		_ = os.Remove(in.scratch)
		sum, err = fill(spool)
		from = content.File{File: spool}
	}
	defer from.Close()
	if err != nil || want != (listing.Sum{}) && sum != want {
		return err
	}
	in.room -= size
	in.had[contentKey{sum, size}], err = in.store.Put(from, size)
	return err
}

// fromFolder stores a file of the user's if it is still as it was sent.
func (in *intake) fromFolder(folder *nofollow.Folder, sent listing.Entry) error {
	if folder == nil {
		return nil
	}
	if info, _ := folder.Lstat(sent.Path); !info.IsFile() || info.Size != sent.Size {
		return nil
	}
	file, err := folder.OpenFile(sent.Path, os.O_RDONLY)
	if err != nil {
		return nil //nolint:nilerr // The server may have it.
	}
	defer file.Close()
	return in.keep(sent.Size, sent.Sum, func(w io.Writer) (listing.Sum, error) { return listing.SumOf(io.TeeReader(file, w), sent.Size) })
}

// fromServer asks for files, and returns them as they came. With checked, it keeps only those that have the sum that was asked for.
func (in *intake) fromServer(stream *link.Stream, wanted listing.Listing, checked bool) (listing.Listing, error) {
	if err := wanted.Write(stream); err != nil {
		return nil, err
	}
	g := &gauge{}
	if wanted.Bytes() > small {
		g = beginGauge(fmt.Sprintf("fetching %s (%s) from %s", receipt.Count(len(wanted), "file"), receipt.Bytes(wanted.Bytes()), in.server))
	}
	defer g.end()
	return listing.Receive(stream.In, wanted, in.room, func(e listing.Entry, fill func(io.Writer) (listing.Sum, error)) error {
		var want listing.Sum
		if checked {
			want = wanted[e.Path].Sum
		}
		return in.keep(e.Size, want, func(w io.Writer) (listing.Sum, error) { return fill(io.MultiWriter(w, g)) })
	})
}

// bySum asks for the contents of as many of the files as there is room for.
func (in *intake) bySum(stream *link.Stream, files []listing.Entry) error {
	wanted, room := listing.Listing{}, in.room
	for _, e := range files {
		if _, asked := wanted[e.Sum.String()]; !asked && in.lacks(e) && e.Size <= room && len(wanted) < listing.MaxEntries {
			e.Path, room = e.Sum.String(), room-e.Size
			wanted[e.Path] = e
		}
	}
	_, err := in.fromServer(stream, wanted, true)
	return err
}

// version takes only an entry's kind, permissions, content and a time that has passed. A content that did not come is unread.
func (in *intake) version(e listing.Entry) journal.Version {
	now := time.Now()
	v := journal.Version{Info: nofollow.Info{Exists: true, Mode: e.Mode.Type() | e.Mode.Perm(), ModTime: now, Changed: now}}
	switch {
	case !e.Exists():
		return journal.Version{}
	case e.IsFile():
		v.Size, v.ModTime, v.Body = e.Size, time.Unix(0, min(max(e.MTime, 1), now.UnixNano())), journal.Stored(in.store, in.sum(e))
	case v.IsSymlink():
		v.Mode, v.Size, v.Target = in.linkMode, int64(len(e.Target)), e.Target
	}
	return v
}
