package end

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/transcript"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/remote/link"
	"github.com/jetable/jetable/internal/remote/listing"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// batchSize keeps a batch of the longest events under link.MaxBatch.
const batchSize = 8

// look takes the status first, so that a task that has ended has no more events.
func (t *task) look(s *link.Stream, look link.Look) {
	answer(s, func() (link.Status, error) { return t.status(), nil })
	var batch []receipt.Entry
	if r := t.receipt(); r != nil {
		err := r.Entries(func(e receipt.Entry) {
			if look.Skip--; look.Skip >= 0 {
				return
			}
			if batch = append(batch, t.forUser(e)); len(batch) == batchSize {
				_, batch = wire.Send(s, batch), batch[:0]
			}
		})
		if err != nil {
			return
		}
	}
	if len(batch) > 0 {
		_ = wire.Send(s, batch)
	}
	_ = wire.Send(s, []receipt.Entry{})
}

// forUser gives an event the user's paths, and bounds a command line.
func (t *task) forUser(e receipt.Entry) receipt.Entry {
	switch {
	case e.Read != nil:
		e.Read.Path = strings.TrimPrefix(e.Read.Path, t.file(filesDir))
	case e.Hidden != nil:
		e.Hidden.Path = strings.TrimPrefix(e.Hidden.Path, t.file(filesDir))
	case e.Command != nil:
		room := link.MaxBatch / batchSize / 8 // JSON may spell a byte with six
		if over := slices.IndexFunc(e.Command.Args, func(arg string) bool {
			room -= len(arg) + 1
			return room < 0
		}); over >= 0 {
			e.Command.Args = append(e.Command.Args[:over], "…")
		}
	}
	return e
}

// A view is one folder of a task as its guest sees it: the copy, under the writes that are held here.
type view struct {
	folder    *nofollow.Folder
	base, now listing.Listing
	// held says where the files that are held are.
	held map[string]string
}

// scan lists the copy of one of the user's folders. The caller closes the view's folder.
func (t *task) scan(folder string) (v view, err error) {
	copies := slices.Clone(t.Folders)
	for i := range copies {
		copies[i] = share.Folder{Host: t.copyOf(copies[i].Host), ReadOnly: true}
	}
	rules, err := share.RulesApart(share.Folder{Host: t.copyOf(folder), ReadOnly: true}, copies)
	if err != nil {
		return v, err
	}
	if v.base, err = listing.Load(t.basePath(folder)); err != nil {
		return v, err
	}
	if v.folder, err = nofollow.OpenResolved(t.copyOf(folder)); err != nil {
		return v, err
	}
	openUp := func(path string, mode fs.FileMode) bool {
		if mode.IsDir() {
			mode |= 0o100
		}
		return v.folder.Chmod(path, mode|0o400) == nil
	}
	if root, _ := v.folder.Lstat("."); root.Mode&0o500 != 0o500 {
		openUp(".", root.Mode)
	}
	earlier, err := listing.Load(t.basePath(folder) + ".last")
	if err != nil {
		earlier = v.base
	}
	v.now, err = listing.Scanner{
		Folder: v.folder, Earlier: earlier, Denied: openUp,
		Skip: func(path string) bool { return len(copies) > 1 && rules.Of(path, pathrule.File) == pathrule.GuestOnly },
	}.Scan()
	if err != nil {
		_ = v.folder.Close()
		return v, err
	}
	_ = v.now.Save(t.basePath(folder) + ".last") // or the next scan reads more
	return v, nil
}

// addHeld lays the held writes over the copy.
func (v *view) addHeld(r *receipt.Receipt) error {
	if r == nil {
		return nil
	}
	waiting, err := held.List(r.Dir)
	changes := listing.Listing{}
	v.held = map[string]string{}
	for _, c := range waiting {
		if c.Root != v.folder.Path() || c.Path == "." {
			continue
		}
		e, err := listing.OfHeld(c)
		if v.held[c.Path] = c.Data; err != nil {
			return fmt.Errorf("%w; try again", err) // the guest has just replaced it
		}
		changes[c.Path] = e
	}
	v.now = v.now.With(changes)
	return err
}

func (v *view) open(path string) (*os.File, error) {
	if data, ok := v.held[path]; ok {
		if info, err := nofollow.Lstat(data); err != nil || !info.IsFile() {
			return nil, fs.ErrNotExist
		}
		return journal.OpenSaved(data)
	}
	return v.folder.OpenFile(path, os.O_RDONLY)
}

func (t *task) sendChanges(s *link.Stream, folder string) {
	v, err := t.scan(folder)
	if err == nil {
		defer v.folder.Close()
		err = v.addHeld(t.receipt())
	}
	if !reply(s, err) || v.now.Since(v.base, listing.Entry.Alike).Write(s) != nil {
		return
	}
	if wanted, err := listing.Read(s.In); err == nil {
		_, _ = listing.Send(s, wanted, v.open, io.Discard)
	}
}

// log sends a job's log, or else what the sandbox's command printed.
func (t *task) log(ctx context.Context, s *link.Stream, follow bool) {
	j, r := t.job(), t.receipt()
	var err error
	if j == nil && (r == nil || !transcript.Exists(r.Dir)) {
		err = errors.New("the task has no log: it never ran its command, or ended over 30 days ago")
	}
	if !reply(s, err) {
		return
	}
	if j != nil {
		err = j.CopyLog(ctx, t.dirs, wire.Output{Stream: s}, follow)
	} else {
		err = transcript.Read(ctx, r.Dir, func() bool { return follow && r.Running() }, func(kind wire.Kind, data []byte) error {
			return wire.WriteFrame(s, kind, data)
		})
	}
	if err == nil {
		_ = wire.WriteFrame(s, wire.Exit, nil)
	}
}
