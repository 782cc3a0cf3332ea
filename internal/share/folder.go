package share

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A folder is a Folder being served.
type folder struct {
	Folder
	server *Server
	number uint16
	root   int // descriptor
	device uint64

	rules   *pathrule.Set // nil for a plain folder
	journal recorder
	record  *journal.Journal // nil for a folder that has none
	store   *held.Store
	copied  *nofollow.Folder // the frozen files, or nil
	watched *watch           // the root's, or nil

	shortcuts shortcuts
	refused   refusals

	reported  map[string]struct{} // paths that an event has named
	origins   origins
	touched   map[string]int64    // when a held change last altered a folder's names
	projected map[string]struct{} // files that the host has only as projections
}

// A recorder saves what was at a path before op changes it on the host.
type recorder interface {
	Edit(path string, e journal.Edit, op func() error) error
	SetAttr(path string, op func() error) error
	Create(path string, op func() error) error
	Fill(path string, data []byte, op func() error) error
	Remove(path string, op func() error) error
	Rename(from, to string, op func() error) error
	Link(from, to string, op func() error) error
}

type unrecorded struct{}

func (unrecorded) Edit(_ string, _ journal.Edit, op func() error) error { return op() }
func (unrecorded) SetAttr(_ string, op func() error) error              { return op() }
func (unrecorded) Create(_ string, op func() error) error               { return op() }
func (unrecorded) Fill(_ string, _ []byte, op func() error) error       { return op() }
func (unrecorded) Remove(_ string, op func() error) error               { return op() }
func (unrecorded) Rename(_, _ string, op func() error) error            { return op() }
func (unrecorded) Link(_, _ string, op func() error) error              { return op() }

func openFolder(s *Server, number uint16, spec Folder) (_ *folder, err error) {
	if !filepath.IsAbs(spec.Host) {
		return nil, errors.New("the path is not absolute")
	}
	f := &folder{
		Folder: spec, server: s, number: number, journal: unrecorded{}, origins: origins{}, shortcuts: shortcuts{},
		reported: map[string]struct{}{}, touched: map[string]int64{}, projected: map[string]struct{}{},
	}
	f.root, err = unix.Open(spec.Files(), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOTDIR) {
		return nil, errors.New("it is not a folder; share the folder that holds it")
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = f.close()
		}
	}()
	var st unix.Stat_t
	if err := unix.Stat(spec.Host, &st); err != nil {
		return f, err
	}
	if f.device = deviceOf(&st); spec.Frozen != "" {
		if err := f.openFrozen(); err != nil {
			return f, err
		}
	}
	r := s.cfg.Receipt
	if f.store, err = held.Open(r.Dir, spec.Host); err != nil {
		return f, err
	}
	if f.store.Apart = spec.Review; !spec.Plain {
		f.rules, err = pathrule.New(spec.Host, pathrule.Config{
			ReadOnly: spec.ReadOnly, Review: spec.Review, GitDir: spec.GitDir,
			Hide: spec.Hide, Show: spec.Show, Hold: spec.Hold, GuestOnly: spec.GuestOnly, Dependencies: spec.Dependencies,
		})
	}
	for path, e := range f.store.Scratch() {
		if f.rules != nil && e.Type == fs.ModeDir {
			f.rules.KeepInGuest(path)
		}
	}
	if err != nil || spec.ReadOnly || spec.Uncached {
		return f, err
	}
	f.record, err = journal.Open(journal.Dir(r.Dir, spec.Host), spec.Host, s.content, journal.Options{Conversation: spec.Plain, Leads: r.Leads(), Ahead: f.mayChange})
	if err != nil {
		return nil, fmt.Errorf("its journal cannot be opened: %w", err)
	}
	f.journal = f.record
	return f, nil
}

// mayChange reports whether the guest could change the host's file at path.
func (f *folder) mayChange(path string, info nofollow.Info) bool {
	return f.rule(path, info.Mode.Type()) == pathrule.Live && !f.hides(path) && f.server.marks[fileID{info.ID.Device, info.ID.Inode}] == unmarked
}

func (f *folder) close() (err error) {
	if f.store != nil {
		if !f.server.cfg.Keep && !f.server.spared {
			err = f.store.DropScratch()
		}
		// On a full disk the held changes are whole, and only their past is not.
		_ = f.tidy()
		if settleErr := f.settle(false); !journal.IsFull(settleErr) {
			err = errors.Join(err, settleErr)
		}
		err = errors.Join(err, f.store.Close())
	}
	if f.record != nil {
		if closeErr := f.record.Close(); !journal.IsFull(closeErr) {
			err = errors.Join(err, closeErr)
		}
	}
	if f.copied != nil {
		err = errors.Join(err, f.copied.Close())
	}
	return errors.Join(err, unix.Close(f.root))
}

// rule returns the rule for a file of the given type at path.
func (f *folder) rule(path string, kind fs.FileMode) pathrule.Rule {
	if path == fsproto.TraitsFile {
		return pathrule.GuestOnly
	} else if f.rules == nil {
		return pathrule.Live
	}
	return f.rules.Of(path, pathrule.KindOf(kind))
}

// hides reports whether the host's file at path is a secret.
func (f *folder) hides(path string) bool {
	return f.rules != nil && path != fsproto.TraitsFile && f.rules.Hides(path)
}

// baseOf returns what the host has at a spot, with its content if the spot is about to be held.
func (f *folder) baseOf(at *spot) held.Stamp {
	if at.standIn != nil && at.standIn.lasted {
		return held.StampOf(at.standIn.version().Info) // it is never merged
	} else if at.standIn != nil && !at.isHeld {
		return held.Keep(f.server.content, at.standIn.version())
	} else if !at.onHost || at.isHeld || f.record == nil {
		return at.base()
	}
	info, err := cmp.Or(f.copied, f.record.Folder()).Lstat(at.path)
	if err != nil || info.ID.Inode != at.host.Ino {
		return at.base()
	}
	return held.Keep(f.server.content, journal.Opening(info, func() (*os.File, error) { return at.openFile(unix.O_RDONLY) }))
}

// commit changes which names the store holds.
func (f *folder) commit(edits ...held.Edit) error {
	if err := f.store.Commit(edits...); err != nil {
		return err
	}
	for _, edit := range edits {
		if f.noteChange(edit.Path); edit.Path == fsproto.TraitsFile {
			continue
		}
		dir, _ := fsproto.Split(edit.Path)
		f.touched[dir] = time.Now().UnixNano()
		delete(f.touched, edit.Path)
	}
	return nil
}

// reportRead reports the paths that are not empty.
func (f *folder) reportRead(paths ...string) {
	for _, path := range paths {
		if name, ok := f.news("r", path); ok && path != "" {
			f.server.cfg.Events.Record(event.Event{Read: &event.Read{Path: name}})
		}
	}
}

func (f *folder) reportHidden(path string) {
	if name, ok := f.news("h", path); ok {
		f.server.cfg.Events.Record(event.Event{Hidden: &event.Hidden{Path: name}})
	}
}

// news returns the name by which events know a path, the first time it is asked.
func (f *folder) news(topic, path string) (string, bool) {
	const remembered = 1 << 18 // past this, a path may be reported twice
	if _, old := f.reported[topic+path]; old || f.Plain {
		return "", false
	}
	if len(f.reported) >= remembered {
		clear(f.reported)
	}
	f.reported[topic+path] = struct{}{}
	if f.number == 0 {
		return path, true
	}
	return filepath.Join(f.Host, path), true
}

// room returns Roomy if the disk that holds the file at a spot has a gigabyte free, and inodes for far more than a guest owes.
func (f *folder) room(at *spot) uint8 {
	var st unix.Statfs_t
	var err error
	if at.isHeld {
		err = unix.Statfs(f.server.cfg.Receipt.Dir, &st)
	} else {
		err = unix.Fstatfs(at.dir, &st)
	}
	if err != nil || st.Bavail*uint64(st.Bsize) <= 1<<30 || st.Files != 0 && st.Ffree < 1<<14 {
		return 0
	}
	return fsproto.Roomy
}

func (f *folder) space(reply *fsproto.Message) error {
	var st unix.Statfs_t
	if err := unix.Fstatfs(f.root, &st); err != nil {
		return err
	}
	space := fsproto.Space{
		BlockSize: uint32(st.Bsize), Blocks: st.Blocks, Free: st.Bfree, Available: st.Bavail,
		Files: st.Files, FreeFiles: st.Ffree,
	}
	reply.Data = space.Encode()
	return nil
}
